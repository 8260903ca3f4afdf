// Which accesses of a launch are sure to come before which, on any device and under any schedule.
//
// An access comes before another if one thread makes both, if a barrier of their block or warp lies between them, or
// if it was published: its thread, or its block after a barrier, ran a fence and then an atomic write, and the later
// thread, or its block before a barrier, made an atomic access to such a place. The last rule does not ask whether
// it was the same place, so it may hide a race in a kernel that has fences, but never invents one.
#pragma once

#include <lockstep/detail/kernel_abi.hpp>

#include <cstdint>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "check/call_tree.hpp"

namespace lockstep::check {

enum class effect : std::uint8_t { read, write, atomic_read, atomic_write, atomic_update };

/// Twelve bytes, since the shadow has several for each word. Bit-fields would take twice the time to check a kernel.
class access {
public:
  /// None.
  access() = default;
  access(std::uint32_t time, std::uint32_t block, int thread, site where, effect does)
      : time_(time), block_(block), rest_(where << site_shift | flags_of(does) | static_cast<std::uint32_t>(thread)) {}

  explicit operator bool() const { return time_ != 0; }
  [[nodiscard]] std::uint32_t time() const { return time_; }
  [[nodiscard]] std::uint32_t block() const { return block_; }
  [[nodiscard]] int thread() const { return static_cast<int>(rest_ % most_threads); }
  [[nodiscard]] site where() const { return rest_ >> site_shift; }
  [[nodiscard]] bool writes() const { return (rest_ & writes_flag) != 0; }
  [[nodiscard]] bool atomic() const { return (rest_ & atomic_flag) != 0; }

private:
  static constexpr std::uint32_t most_threads = 1024, writes_flag = most_threads, atomic_flag = 2 * most_threads;
  static constexpr int site_shift = 32 - call_tree::site_bits;
  static_assert(atomic_flag < 1U << site_shift);

  static std::uint32_t flags_of(effect does) {
    return (does == effect::read || does == effect::atomic_read ? 0 : writes_flag) |
           (does == effect::read || does == effect::write ? 0 : atomic_flag);
  }

  std::uint32_t time_ = 0, block_ = 0, rest_ = 0;
};

/// It sees the blocks one after another.
class ordering {
public:
  ordering(int block_threads, int warp_size) : threads_(block_threads), warp_size_(warp_size) {}

  void start_block(std::uint32_t block);
  void barrier();
  void warp_barrier(int warp, lane_mask lanes);
  void fence(int thread);
  void atomic_access(int thread, std::uintptr_t address, bool writes);

  [[nodiscard]] std::uint32_t now() const { return now_; }
  [[nodiscard]] std::uint32_t block() const { return block_; }

  /// Whether `earlier` comes before what this thread of the current block does now.
  [[nodiscard]] bool precedes(const access& earlier, int thread) const {
    const thread_state& later = threads_[thread];
    if (earlier.block() == block_) {
      if (earlier.thread() == thread || earlier.time() < barrier_) return true;
      if (earlier.time() < later.warp_barrier && is_ordered_in_warp(earlier, thread)) return true;
    }
    return later.acquired && is_published(earlier);
  }

private:
  /// The times before which accesses are covered.
  struct thread_state {
    std::uint32_t warp_barrier = 0;  ///< with any lanes
    std::uint32_t whole_warp_barrier = 0;
    std::uint32_t fence = 0;
    std::uint32_t barrier_at_fence = 0;
    std::uint32_t warp_barrier_at_fence = 0;
    bool acquired = false;
  };
  enum class scope : std::uint8_t { thread, warp, block };

  [[nodiscard]] std::uint64_t group_of(scope size, std::uint32_t block, int thread) const;
  [[nodiscard]] bool is_ordered_in_warp(const access& earlier, int thread) const;
  void join_clocks(std::size_t first, lane_mask lanes);
  [[nodiscard]] bool is_published(const access& earlier) const;
  void share_acquisition(std::size_t first, std::size_t last);

  std::vector<thread_state> threads_;
  int warp_size_;
  std::uint32_t block_ = 0;
  std::uint32_t now_ = 1;
  std::uint32_t barrier_ = 0;
  /// A vector clock for each thread, over the lanes of its warp. Empty until only some lanes synchronise.
  std::vector<std::uint32_t> lane_clocks_;

  std::unordered_map<std::uint64_t, std::uint32_t> published_until_;  // by group_of
  std::unordered_set<std::uintptr_t> signals_;                        // written atomically after a fence
};

}  // namespace lockstep::check
