#include "check/convergence.hpp"

#include <algorithm>
#include <bit>

namespace lockstep::check {

convergence::convergence(int block_threads, int warp_size)
    : stops_(block_threads),
      waits_(block_threads),
      stopped_lanes_((block_threads + warp_size - 1) / warp_size),
      warp_size_(warp_size) {}

void convergence::start_block() {
  std::ranges::fill(stops_, stop{});
  std::ranges::fill(stopped_lanes_, 0);
  stopped_threads_ = 0;
}

convergence::outcome convergence::arrive(int thread, stop at, std::optional<cpu::lane_wait> mask) {
  const int threads = static_cast<int>(stops_.size());
  const int warp = thread / warp_size_, first = warp * warp_size_, last = std::min(first + warp_size_, threads);
  stops_[thread] = at;
  waits_[thread] = mask.value_or(cpu::lane_wait{});
  if (mask) with_mask_ |= lane_mask{1} << (thread - first);
  ++stopped_threads_;
  if (++stopped_lanes_[warp] < last - first) return {};
  if (with_mask_ != 0) return decide_by_masks(first, last);

  const outcome of_warp = decide(stop::kind::warp_operation, first, last);
  if (of_warp.of != stop::kind::running || stopped_threads_ < threads) return of_warp;
  return decide(stop::kind::barrier, 0, threads);
}

convergence::outcome convergence::decide(stop::kind what, int first, int last) {
  const std::span group = std::span{stops_}.subspan(first, last - first);
  const auto waiting = std::ranges::find(group, what, &stop::at);
  if (waiting == group.end()) return {};

  const bool converged = std::ranges::count(group, *waiting) == last - first;
  if (converged) {
    std::ranges::fill(group, stop{});
    for (int thread = first; thread < last; thread += warp_size_) stopped_lanes_[thread / warp_size_] = 0;
    stopped_threads_ -= last - first;
  }
  return {.of = what, .converged = converged, .first = first, .last = last};
}

/// The executor chooses the same group.
convergence::outcome convergence::decide_by_masks(int first, int last) {
  const auto lanes_at = [&](stop::kind what) {
    lane_mask lanes = 0;
    for (int thread = first; thread < last; ++thread) lanes |= lane_mask{stops_[thread].at == what} << (thread - first);
    return lanes;
  };
  const std::span waits = std::span{waits_}.subspan(first, last - first);
  const lane_mask group = cpu::next_group(waits, lanes_at(stop::kind::warp_operation), lanes_at(stop::kind::barrier));
  const cpu::lane_wait& wait = waits[std::countr_zero(group != 0 ? group : with_mask_)];
  const bool converged = group != 0 && (wait.point != nullptr || (wait.lanes & lanes_at(stop::kind::returned)) == 0);
  if (converged) {
    for (lane_mask left = group; left != 0; left &= left - 1) stops_[first + std::countr_zero(left)] = {};
    stopped_lanes_[first / warp_size_] -= std::popcount(group);
    stopped_threads_ -= std::popcount(group);
    with_mask_ &= ~group;
  }
  return {.of = stop::kind::warp_operation,
          .converged = converged,
          .first = first,
          .last = last,
          .lanes = converged ? group : wait.lanes};
}

}  // namespace lockstep::check
