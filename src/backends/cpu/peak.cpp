// The processor's peak rates. It does not report them, so this measures for about a tenth of a second.
#include "backends/cpu/host_device.hpp"
#include "backends/cpu/processor.hpp"
#include "os/fork.hpp"
#include "os/resources.hpp"

#include <algorithm>
#include <barrier>
#include <chrono>
#include <map>
#include <thread>

namespace lockstep::cpu {
namespace {

using clock = std::chrono::steady_clock;

/// Each thread adds to its part of more memory than the caches hold. The thread pool has ended at exit, so this
/// starts threads of its own.
double measure_bandwidth(int threads) {
  constexpr int passes = 4, word_bytes = sizeof(std::uint64_t);
  const std::size_t words = std::min(std::size_t{256} << 20, os::host_memory_available() / 8) / word_bytes / threads;
  std::vector<clock::time_point> marks;
  marks.reserve(passes + 1);
  std::barrier all_ready{threads, [&]() noexcept { marks.push_back(clock::now()); }};
  {
    std::vector<std::jthread> workers;
    for (int k = 0; k < threads; ++k) {
      workers.emplace_back([&] {
        std::vector<std::uint64_t> part(words, 1);
        all_ready.arrive_and_wait();
        for (int pass = 0; pass < passes; ++pass) {
          for (std::uint64_t& each : part) ++each;
          asm volatile("" : : "r"(part.data()) : "memory");
          all_ready.arrive_and_wait();
        }
      });
    }
  }
  std::chrono::duration<double> best = marks[1] - marks[0];
  for (int pass = 1; pass < passes; ++pass) best = std::min<decltype(best)>(best, marks[pass + 1] - marks[pass]);
  return 2.0 * word_bytes * static_cast<double>(words) * threads / best.count();  // read, and written
}

/// From a chain of integer multiplications, each of which takes three cycles on current processors.
double measure_clock() {
  constexpr int links = 100'000;
  double best = 0;
  for (int attempt = 0; attempt < 10; ++attempt) {
    std::uint64_t x = 3;
    const clock::time_point start = clock::now();
    for (int link = 0; link < links; ++link) {
      x *= x;
      asm volatile("" : "+r"(x));
    }
    best = std::max(best, 3.0 * links / std::chrono::duration<double>{clock::now() - start}.count());
  }
  return best;
}

struct measurements {
  std::mutex mutex;
  std::map<int, runtime::peak_rates> by_threads;
};

}  // namespace

runtime::peak_rates host_device::peak() {
  const int threads = std::min(target().workers, os::usable_cores());
  auto& known = os::immortal<measurements>();
  const std::scoped_lock lock{known.mutex};
  runtime::peak_rates& rates = known.by_threads[threads];
  if (rates.bytes_per_second == 0) {
    // Each core starts two vector instructions a cycle.
    const double vector_bytes_per_second = 2.0 * threads * measure_clock() * host_processor().vector_bytes;
    rates = {measure_bandwidth(threads), vector_bytes_per_second / sizeof(float),
             vector_bytes_per_second / sizeof(double)};
  }
  return rates;
}

}  // namespace lockstep::cpu
