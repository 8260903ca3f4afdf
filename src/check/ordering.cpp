#include "check/ordering.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <span>

namespace lockstep::check {

void ordering::start_block(std::uint32_t block) {
  block_ = block;
  barrier_ = 0;
  std::ranges::fill(threads_, thread_state{});
}

void ordering::barrier() {
  barrier_ = ++now_;
  share_acquisition(0, threads_.size());
}

void ordering::warp_barrier(int warp, lane_mask lanes) {
  const std::size_t first = static_cast<std::size_t>(warp) * warp_size_;
  const std::size_t last = std::min(first + warp_size_, threads_.size());
  const lane_mask all = ~lane_mask{0} >> (64 - (last - first));
  lanes &= all;
  ++now_;
  for (lane_mask left = lanes; left != 0; left &= left - 1) {
    thread_state& state = threads_[first + std::countr_zero(left)];
    state.warp_barrier = now_;
    if (lanes == all) state.whole_warp_barrier = now_;
  }
  if (lanes != all) join_clocks(first, lanes);
  share_acquisition(first, last);
}

/// Times only grow, so what an earlier block has left covers no access of this one.
void ordering::join_clocks(std::size_t first, lane_mask lanes) {
  lane_clocks_.resize(threads_.size() * warp_size_);
  const auto clock_of = [&](int lane) { return lane_clocks_.data() + (first + lane) * warp_size_; };
  std::array<std::uint32_t, 64> joined{};
  for (lane_mask left = lanes; left != 0; left &= left - 1) {
    const int lane = std::countr_zero(left);
    for (int other = 0; other < warp_size_; ++other) joined[other] = std::max(joined[other], clock_of(lane)[other]);
    joined[lane] = now_;
  }
  for (; lanes != 0; lanes &= lanes - 1) std::copy_n(joined.begin(), warp_size_, clock_of(std::countr_zero(lanes)));
}

bool ordering::is_ordered_in_warp(const access& earlier, int thread) const {
  if (earlier.thread() / warp_size_ != thread / warp_size_) return false;
  if (earlier.time() < threads_[thread].whole_warp_barrier) return true;
  return !lane_clocks_.empty() && earlier.time() < lane_clocks_[thread * warp_size_ + earlier.thread() % warp_size_];
}

void ordering::fence(int thread) {
  thread_state& state = threads_[thread];
  state.fence = ++now_;
  state.barrier_at_fence = barrier_;
  state.warp_barrier_at_fence = state.warp_barrier;
}

void ordering::atomic_access(int thread, std::uintptr_t address, bool writes) {
  thread_state& state = threads_[thread];
  if (!signals_.empty() && signals_.contains(address)) state.acquired = true;
  if (!writes || state.fence == 0) return;

  signals_.insert(address);
  const auto publish = [&](scope size, std::uint32_t time) {
    if (time == 0) return;
    std::uint32_t& until = published_until_[group_of(size, block_, thread)];
    until = std::max(until, time);
  };
  publish(scope::thread, state.fence);
  publish(scope::warp, state.warp_barrier_at_fence);
  publish(scope::block, state.barrier_at_fence);
}

std::uint64_t ordering::group_of(scope size, std::uint32_t block, int thread) const {
  int member = 0;
  if (size == scope::thread) member = thread;
  if (size == scope::warp) member = thread / warp_size_;
  return std::uint64_t{block} << 32 | static_cast<std::uint64_t>(size) << 16 | static_cast<std::uint64_t>(member);
}

bool ordering::is_published(const access& earlier) const {
  return std::ranges::any_of(std::initializer_list{scope::thread, scope::warp, scope::block}, [&](scope size) {
    const auto found = published_until_.find(group_of(size, earlier.block(), earlier.thread()));
    return found != published_until_.end() && earlier.time() < found->second;
  });
}

void ordering::share_acquisition(std::size_t first, std::size_t last) {
  const std::span group = std::span{threads_}.subspan(first, last - first);
  if (signals_.empty() || std::ranges::none_of(group, &thread_state::acquired)) return;
  for (thread_state& state : group) state.acquired = true;
}

}  // namespace lockstep::check
