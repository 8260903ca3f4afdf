// Counters of the work that the process has done, on all devices together.
#pragma once

#include <cstdint>

namespace lockstep {

struct statistics {
  std::int64_t launches = 0;
  std::int64_t compiles = 0;           ///< runs of a compiler
  std::int64_t disk_cache_hits = 0;    ///< sources loaded from the cache folder instead
  std::int64_t memory_cache_hits = 0;  ///< sources that were loaded already
  std::int64_t kernels_loaded = 0;     ///< distinct sources, compiled or not: the same with a cold or a warm cache
  double compile_seconds = 0;
  std::int64_t operations_interpreted = 0;  ///< on arrays, without generated code

  std::int64_t bytes_to_device = 0;
  std::int64_t bytes_to_host = 0;
  std::int64_t bytes_on_device = 0;  ///< copied within a device or between two

  std::int64_t allocations = 0;  ///< blocks that a pool had to get from its device
  std::int64_t bytes_in_use = 0;
  std::int64_t peak_bytes_in_use = 0;
};

/// Counts what has been submitted. Pending array operations are not, until something computes them.
[[nodiscard]] statistics stats();

/// Zeroes the counters, and lowers the peak to the bytes now in use.
void reset_stats();

}  // namespace lockstep
