#include <lockstep/benchmark.hpp>
#include <lockstep/error.hpp>
#include <lockstep/stats.hpp>

#include "runtime/diagnostics.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <utility>

namespace lockstep {
namespace {

using clock = std::chrono::steady_clock;

double seconds_since(clock::time_point start) { return std::chrono::duration<double>{clock::now() - start}.count(); }

double median_of(std::vector<double> values) {
  if (values.empty()) return 0;
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

struct one_run {
  double seconds, host_seconds;
  std::int64_t launches;
  bool loaded_kernels, did_nothing;
};

one_run run_once(detail::benchmarked& work) {
  const statistics before = stats();
  const clock::time_point start = clock::now();
  work.run();
  const double host_seconds = seconds_since(start);
  work.wait();
  const double seconds = seconds_since(start);
  const bool had_result = work.drop();
  const statistics after = stats();
  const auto copied = [](const statistics& at) { return at.bytes_to_device + at.bytes_to_host + at.bytes_on_device; };
  const std::int64_t launches = after.launches - before.launches;
  return {seconds, host_seconds, launches, after.kernels_loaded != before.kernels_loaded,
          !had_result && launches == 0 && copied(after) == copied(before)};
}

}  // namespace

double benchmark_result::median() const { return median_of(seconds); }
double benchmark_result::min() const { return seconds.empty() ? 0 : std::ranges::min(seconds); }
double benchmark_result::max() const { return seconds.empty() ? 0 : std::ranges::max(seconds); }

std::string to_string(const benchmark_result& result) {
  using runtime::time_text;
  return fmt::format("{} ({} to {} in {} runs); {} on the host, {:g} launch{} a run", time_text(result.median()),
                     time_text(result.min()), time_text(result.max()), result.seconds.size(),
                     time_text(median_of(result.host_seconds)), result.launches, result.launches == 1 ? "" : "es");
}

benchmark_result detail::benchmark(benchmarked& work, const benchmark_options& options) {
  if (options.warmups < 0 || options.runs < 0 || !(options.seconds >= 0)) {
    throw value_error(
        fmt::format("ls::benchmark: {} warm-ups, {} runs and {} seconds were asked for; none can be negative",
                    options.warmups, options.runs, options.seconds));
  }
  constexpr std::size_t fewest_runs = 5, most_runs = 10'000;
  work.wait();  // for what was pending before

  clock::time_point start = clock::now();
  const double warming = options.runs == 0 ? options.seconds / 5 : 0;
  for (std::size_t done = 0;
       std::cmp_less(done, options.warmups) || (done < most_runs && seconds_since(start) < warming); ++done) {
    run_once(work);
  }

  benchmark_result result;
  const auto has_enough = [&] {
    const std::size_t done = result.seconds.size();
    if (options.runs > 0) return std::cmp_greater_equal(done, options.runs);
    return done >= most_runs || (done >= fewest_runs && seconds_since(start) >= options.seconds);
  };
  // The CPU interprets small work at first, and compiles it once that pays. Endless compiling is timed as it is.
  int restarts_left = 3;
  bool did_nothing = true;
  for (start = clock::now(); !has_enough();) {
    const one_run run = run_once(work);
    if (run.loaded_kernels && restarts_left-- > 0) {
      result = {};
      start = clock::now();
      continue;
    }
    result.seconds.push_back(run.seconds);
    result.host_seconds.push_back(run.host_seconds);
    result.launches += static_cast<double>(run.launches);
    did_nothing &= run.did_nothing;
  }
  result.launches /= static_cast<double>(result.seconds.size());
  if (did_nothing) {
    runtime::warn_once(
        "benchmark: the function launched no kernel and returned nothing. An array that nothing holds is "
        "never computed, so return the arrays that it makes");
  }
  return result;
}

}  // namespace lockstep
