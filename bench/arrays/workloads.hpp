// The array programs that both benchmarks time, as a user would write them, and their comparison with a peer.
#pragma once

#include <lockstep/array.hpp>

#include "../kernels/report.hpp"

#include <unistd.h>

#include <filesystem>
#include <thread>

namespace ls = lockstep;

namespace workloads {

constexpr int particles = 5'000'000;
constexpr double dt = 1e-11, half = -1.602e-19 * dt / (2 * 9.109e-31);
constexpr double kick = half * 1e3, t = half * 1e-2, s = 2 * t / (1 + t * t);

/// x, y, vx and vy.
inline std::vector<ls::array> cloud() {
  const auto rng = ls::random::default_rng(42);
  std::vector<ls::array> made;
  for (const double spread : {1e-3, 1e-3, 1e5, 1e5})
    made.push_back(rng.standard_normal(particles, ls::float32) * spread);
  return made;
}

inline void boris(std::vector<ls::array>& state, int steps) {
  ls::array &x = state[0], &y = state[1], &vx = state[2], &vy = state[3];
  for (int step = 0; step < steps; ++step) {
    vx += kick;
    const ls::array px = vx + vy * t, py = vy - vx * t;
    vx = vx + py * s + kick;
    vy = vy - px * s;
    x += vx * dt;
    y += vy * dt;
  }
}

class mandelbrot {
public:
  mandelbrot(int width, int height, int limit)
      : cx_(centres(width, -2.2F, 3.0F)),
        cy_(ls::reshape(centres(height, -1.2F, 2.4F), {height, 1})),
        zero_(ls::eval(ls::zeros({height, width}, ls::float32))),
        limit_(limit) {}

  /// The last x and y, and the counts.
  [[nodiscard]] auto draw() const {
    return ls::while_loop(
        [&](auto x, auto y, auto n) { return (n < limit_) & (x * x + y * y <= 4); },
        [&](auto x, auto y, auto n) { return std::tuple{x * x - y * y + cx_, 2 * x * y + cy_, n + 1}; },
        std::tuple{zero_, zero_, ls::zeros_like(zero_, ls::int32)});
  }

private:
  static ls::array centres(int n, float low, float extent) {
    return low + (ls::arange(n, ls::float32) + 0.5) * (extent / static_cast<float>(n));
  }

  ls::array cx_, cy_, zero_;
  int limit_;
};

/// From the first operation until the device is idle, with the result still held, on a CPU after a pause in which
/// the threads of whoever ran before go to sleep.
template <class Work>
double median_with_wait(int runs, Work work) {
  if (ls::default_device().id() == "cpu") std::this_thread::sleep_for(std::chrono::milliseconds{100});
  return median_seconds(runs, [&] {
    [[maybe_unused]] const auto result = work();
    ls::synchronize();
  });
}

/// The whole Boris program with an empty kernel cache, and then again. It must come first.
inline void report_cold_start(int steps) {
  const auto folder = std::filesystem::temp_directory_path() / ("lockstep-bench-" + std::to_string(getpid()));
  const std::string usual = ls::get_cache_dir();
  ls::set_cache_dir(folder.string());
  static_cast<void>(ls::asarray({0}).item<int>());  // starts the device
  const auto program = [&] {
    std::vector<ls::array> state = cloud();
    boris(state, steps);
    static_cast<void>(ls::mean(state[1]).item<double>() +
                      ls::mean(state[2] * state[2] + state[3] * state[3]).item<double>());
  };
  const double cold = seconds_of(program);
  const ls::statistics counts = ls::stats();
  report("Boris program, empty kernel cache: extra time", cold - seconds_of(program));
  std::printf("%-52s %9lld\n", "Boris program, kernels compiled", static_cast<long long>(counts.compiles));
  std::printf("%-52s %9.3f\n", "Boris program, peak memory over live arrays",
              static_cast<double>(counts.peak_bytes_in_use) / (16.0 * particles));
  ls::set_cache_dir(usual);
  std::filesystem::remove_all(folder);
}

/// `peer(arrays, steps)` advances four host vectors, and `peer_seconds()` times the same work.
template <class Peer, class Time>
void report_boris(int steps, const char* peer_name, Peer peer, Time peer_seconds) {
  const std::string work = "Boris 5e6 x " + std::to_string(steps);
  std::vector<ls::array> state = cloud();
  std::vector<std::vector<float>> expected;
  for (const ls::array& each : state) expected.push_back(ls::to_vector<float>(each));
  peer(expected);
  boris(state, steps);
  for (std::size_t k = 0; k < state.size(); ++k) require_same(ls::to_vector<float>(state[k]) == expected[k], work);
  const double ours = median_with_wait(51, [&] { return boris(state, steps), 0; });
  report(work, ours, peer_name, peer_seconds());
}

template <class Time>
void report_mandelbrot(int width, int height, int limit, const char* peer_name, const std::vector<int>& expected,
                       Time peer_seconds) {
  const std::string work = "Mandelbrot " + std::to_string(width) + "x" + std::to_string(height) + "x" +
                           std::to_string(limit) + ", while_loop";
  const mandelbrot set{width, height, limit};
  require_same(ls::to_vector<int>(std::get<2>(set.draw())) == expected, work);
  const double ours = median_with_wait(31, [&] { return set.draw(); });
  report(work, ours, peer_name, peer_seconds());
}

constexpr std::int64_t side = 1 << 14, streamed = side * side;

/// The peer's time is that of a copy which moves as many bytes, given the time to copy 2^28 floats.
inline void report_streaming(double copy_seconds) {
  const auto rng = ls::random::default_rng(1);
  const ls::array a = ls::eval(rng.random(streamed, ls::float32)), b = ls::eval(rng.random(streamed, ls::float32));
  const ls::array square = ls::reshape(a, {side, side});
  const auto line = [&](const char* work, double arrays_moved, auto compute) {
    report(work, median_with_wait(15, compute), "copy", copy_seconds * arrays_moved / 2);
  };
  line("Add, 2^28", 3, [&] { return a + b; });
  line("Sum, 2^28", 1, [&] { return ls::sum(a); });
  line("Sum along axis 0, 16384x16384", 1, [&] { return ls::sum(square, 0); });
  line("Sum along axis 1, 16384x16384", 1, [&] { return ls::sum(square, 1); });
  line("Sum of sin^2 + cos^2, 2^28", 1, [&] { return ls::sum(ls::square(ls::sin(a)) + ls::square(ls::cos(a))); });
  line("Normal numbers, 2^28", 1, [&] { return rng.standard_normal(streamed, ls::float32); });
}

}  // namespace workloads
