// lockstep bench
#include <lockstep/array/creation.hpp>
#include <lockstep/array/elementwise.hpp>
#include <lockstep/array/loops.hpp>
#include <lockstep/benchmark.hpp>
#include <lockstep/compile.hpp>
#include <lockstep/inspect/gpus.hpp>
#include <lockstep/settings.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>

#include "commands.hpp"
#include "json.hpp"

namespace lockstep::cli {
namespace {

/// Each figure is from the quickest run, which others on the machine have disturbed least.
class meter {
public:
  meter(device on, double seconds) : on_(on), queue_(on), options_{.seconds = seconds} {}

  /// a = b + s * c, over far more than the caches hold.
  [[nodiscard]] double bandwidth() const {
    const std::size_t bytes = room(on_.is_accelerator() ? 512 : 256);
    const auto count = static_cast<std::int64_t>(bytes / sizeof(float));
    const array b = eval(full({count}, 1, float32, on_)), c = eval(full({count}, 2, float32, on_));
    return 3 * static_cast<double>(bytes) / benchmark([&] { return b + 3 * c; }, options_).min();
  }

  /// Independent chains of fused multiply-adds that never leave the registers.
  [[nodiscard]] double arithmetic(dtype type) const {
    constexpr int chains = 4, links = 8;
    const std::int64_t units = on_.is_accelerator() ? on_.properties().compute_units : get_thread_count();
    const std::int64_t count = units * (on_.is_accelerator() ? 16'384 : 8192);
    std::vector<array> start;
    for (int k = 0; k < chains; ++k) start.push_back(eval(full({count}, k, type, on_)));
    const auto iteration = [](std::vector<array> state) {
      const array factor = full({}, 0.5, state[0].dtype(), state[0].device());
      for (int link = 0; link < links; ++link) {
        for (array& x : state) x = fma(x, factor, factor);
      }
      return state;
    };
    // Long enough to dwarf the launch, on a device of any speed.
    int iterations = 1;
    const auto run = [&] { return repeat(iterations, iteration, start); };
    while (iterations < 1 << 16 && benchmark(run, {.warmups = 1, .runs = 1}).min() < 5e-3) iterations *= 4;
    return 2.0 * chains * links * iterations * static_cast<double>(count) / benchmark(run, options_).min();
  }

  [[nodiscard]] double transfer(bool to_device, bool pinned) const {
    const std::size_t bytes = room(64);
    const buffer<char> there{queue_, bytes};
    queue_.fill(there, 1);
    const auto rate = [&](auto here) {
      const auto copy = [&] { to_device ? queue_.copy(here, there) : queue_.copy(there, here); };
      return static_cast<double>(bytes) / benchmark(copy, options_).min();
    };
    return pinned ? rate(host_buffer<char>{queue_, bytes}) : rate(std::vector<char>(bytes));
  }

  /// Of each of so many empty kernels in a row, with one wait at the end.
  [[nodiscard]] double launch(int count) const {
    const auto nothing = compile<void()>("LS_FN void nothing() {}", "nothing", on_);
    const auto launches = [&] {
      for (int k = 0; k < count; ++k) queue_.launch(nothing, {.grid = 1, .block = 64});
    };
    return benchmark(launches, options_).min() / count;
  }

private:
  [[nodiscard]] std::size_t room(std::size_t mebibytes) const {
    return std::min(mebibytes << 20, on_.memory_free() / 8 / 256 * 256);
  }

  device on_;
  queue queue_;
  benchmark_options options_;
};

}  // namespace

void bench(const bench_options& options) {
  const device on = options.device.empty() ? default_device() : device{options.device};
  set_always_compile(true);
  const meter measure{on, options.seconds};
  const inspect::gpu_model* listed = on.is_accelerator() ? inspect::find_gpu(on.name()) : nullptr;
  const inspect::gpu_model peak = listed != nullptr ? *listed : inspect::gpu_model{};

  if (!options.json) fmt::print("{}: {}\n", on.id(), on.name());
  std::vector<figure> figures;
  const auto add = [&](const char* key, const char* label, double value, double unit, const char* unit_name,
                       double best = 0) {
    figures.push_back({key, value});
    if (options.json) return;
    fmt::print("  {:<40} {:>9.1f} {}{}\n", label, value / unit, unit_name,
               best > 0 ? fmt::format(", {:.0f}% of the listed peak of the {}", 100 * value / best, peak.name) : "");
    std::fflush(stdout);
  };
  add("bytes_per_second", "memory bandwidth", measure.bandwidth(), 1e9, "GB/s", peak.bytes_per_second);
  add("float32_per_second", "float32", measure.arithmetic(float32), 1e9, "GFLOP/s", peak.float32_per_second);
  add("float64_per_second", "float64", measure.arithmetic(float64), 1e9, "GFLOP/s", peak.float64_per_second);
  add("to_device_bytes_per_second", "transfer to the device", measure.transfer(true, false), 1e9, "GB/s");
  add("to_host_bytes_per_second", "transfer to the host", measure.transfer(false, false), 1e9, "GB/s");
  if (on.is_accelerator()) {
    add("pinned_to_device_bytes_per_second", "transfer to the device, pinned", measure.transfer(true, true), 1e9,
        "GB/s");
    add("pinned_to_host_bytes_per_second", "transfer to the host, pinned", measure.transfer(false, true), 1e9, "GB/s");
  }
  add("launch_seconds", "launch, one of many", measure.launch(200), 1e-6, "us");
  add("launch_and_wait_seconds", "launch and wait", measure.launch(1), 1e-6, "us");
  if (options.json) print_json(on, figures);
}

}  // namespace lockstep::cli
