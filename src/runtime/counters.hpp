// The counters behind `stats()`.
#pragma once

#include <cstdint>

namespace lockstep::runtime {

enum class counter : std::uint8_t {
  launches,  ///< `stream::launch` and `stream::run_tasks` count themselves
  compiles,
  disk_cache_hits,
  memory_cache_hits,
  kernels_loaded,
  compile_nanoseconds,
  operations_interpreted,
  bytes_to_device,
  bytes_to_host,
  bytes_on_device,
  allocations,
  how_many,  ///< no counter, but their number
};

void count(counter which, std::int64_t amount = 1);

/// Moves the bytes in use up or down, and the peak with them.
void count_bytes_in_use(std::int64_t change);

}  // namespace lockstep::runtime
