#include "check/meetings.hpp"

#include <algorithm>

namespace lockstep::check {

meetings::meetings(int block_threads, int warp_size)
    : stops_(block_threads), stopped_lanes_((block_threads + warp_size - 1) / warp_size), warp_size_(warp_size) {}

void meetings::start_block() {
  std::ranges::fill(stops_, stop{});
  std::ranges::fill(stopped_lanes_, 0);
  stopped_threads_ = 0;
}

meetings::outcome meetings::arrive(int thread, stop at) {
  const int threads = static_cast<int>(stops_.size());
  const int warp = thread / warp_size_, first = warp * warp_size_, last = std::min(first + warp_size_, threads);
  stops_[thread] = at;
  ++stopped_threads_;
  if (++stopped_lanes_[warp] < last - first) return {};

  const outcome of_warp = decide(stop::kind::warp_operation, first, last);
  if (of_warp.of != stop::kind::running || stopped_threads_ < threads) return of_warp;
  return decide(stop::kind::barrier, 0, threads);
}

meetings::outcome meetings::decide(stop::kind what, int first, int last) {
  const std::span group = std::span{stops_}.subspan(first, last - first);
  const auto waiting = std::ranges::find(group, what, &stop::at);
  if (waiting == group.end()) return {};

  const bool met = std::ranges::count(group, *waiting) == last - first;
  if (met) {
    std::ranges::fill(group, stop{});
    for (int thread = first; thread < last; thread += warp_size_) stopped_lanes_[thread / warp_size_] = 0;
    stopped_threads_ -= last - first;
  }
  return {.of = what, .met = met, .first = first, .last = last};
}

}  // namespace lockstep::check
