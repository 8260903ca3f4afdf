// Runs the blocks of a user's kernel on a host thread.
//
// A block starts as a plain loop over its threads. If one of them has to wait, at a barrier or a warp operation, the
// threads after it get fibers. Then each warp in turn runs until all of its lanes are at the barrier.
#pragma once

#include "runtime/kernel.hpp"

#include <mutex>

namespace lockstep::cpu {

/// A launch that outlives its call, shared by the threads that run it.
class grid_run {
public:
  /// With `print_at_once`, output is not gathered and sorted; it survives a crash.
  grid_run(const runtime::kernel_launch& launch, detail::cpu_entry entry, bool print_at_once);
  grid_run(const grid_run&) = delete;
  grid_run& operator=(const grid_run&) = delete;
  /// Writes what the kernel printed.
  ~grid_run();

  /// Runs blocks [first, last), counted with x fastest. Throws `kernel_error`, or what the kernel threw.
  void run_blocks(std::int64_t first, std::int64_t last);

private:
  friend class block_runner;
  struct alignas(64) cache_line {
    std::array<std::byte, 64> bytes;
  };

  void print(const detail::message& text);

  runtime::kernel_launch launch_;
  detail::cpu_entry entry_;
  int warp_size_;
  std::vector<cache_line> argument_bytes_;
  std::vector<void*> arguments_;

  std::size_t gather_limit_ = 0;
  std::mutex print_mutex_;
  std::vector<detail::message> printed_;
};

}  // namespace lockstep::cpu
