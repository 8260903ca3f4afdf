#include "runtime/counters.hpp"

#include <lockstep/stats.hpp>

#include <array>
#include <atomic>
#include <cstddef>

namespace lockstep {
namespace {

using runtime::counter;

constinit std::array<std::atomic<std::int64_t>, static_cast<std::size_t>(counter::how_many)> counters{};
constinit std::atomic<std::int64_t> in_use{0};
constinit std::atomic<std::int64_t> peak{0};

std::int64_t value_of(counter which) { return counters[static_cast<std::size_t>(which)].load(); }

}  // namespace

void runtime::count(counter which, std::int64_t amount) {
  counters[static_cast<std::size_t>(which)].fetch_add(amount, std::memory_order_relaxed);
}

void runtime::count_bytes_in_use(std::int64_t change) {
  const std::int64_t now = in_use += change;
  std::int64_t highest = peak.load();
  while (now > highest && !peak.compare_exchange_weak(highest, now)) {
  }
}

statistics stats() {
  return {.launches = value_of(counter::launches),
          .compiles = value_of(counter::compiles),
          .disk_cache_hits = value_of(counter::disk_cache_hits),
          .memory_cache_hits = value_of(counter::memory_cache_hits),
          .kernels_loaded = value_of(counter::kernels_loaded),
          .compile_seconds = static_cast<double>(value_of(counter::compile_nanoseconds)) * 1e-9,
          .operations_interpreted = value_of(counter::operations_interpreted),
          .bytes_to_device = value_of(counter::bytes_to_device),
          .bytes_to_host = value_of(counter::bytes_to_host),
          .bytes_on_device = value_of(counter::bytes_on_device),
          .allocations = value_of(counter::allocations),
          .bytes_in_use = in_use.load(),
          .peak_bytes_in_use = peak.load()};
}

void reset_stats() {
  for (auto& value : counters) value = 0;
  peak = in_use.load();
}

}  // namespace lockstep
