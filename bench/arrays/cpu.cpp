// Array programs on the CPU beside hand-tuned C++: OpenMP, the widest vectors, and several of them interleaved.
#include <lockstep/buffer.hpp>

#include "stencils.hpp"

#include <cstring>

#ifdef __AVX2__
#include <immintrin.h>
#endif

namespace {

#ifdef __AVX512F__
constexpr int lanes = 16;
#else
constexpr int lanes = 8;
#endif
using floats [[gnu::vector_size(4 * lanes)]] = float;
using ints [[gnu::vector_size(4 * lanes)]] = int;

template <int ways>
void hand_boris(std::vector<std::vector<float>>& state, int steps) {
  constexpr auto kick = static_cast<float>(workloads::kick), t = static_cast<float>(workloads::t);
  constexpr auto s = static_cast<float>(workloads::s), dt = static_cast<float>(workloads::dt);
  const auto push = [&](int first, std::size_t bytes) __attribute__((always_inline)) {
    floats x[ways] = {}, y[ways] = {}, u[ways] = {}, v[ways] = {};
    std::memcpy(x, &state[0][first], bytes), std::memcpy(y, &state[1][first], bytes);
    std::memcpy(u, &state[2][first], bytes), std::memcpy(v, &state[3][first], bytes);
    for (int step = 0; step < steps; ++step)
#pragma GCC unroll 8
      for (int w = 0; w < ways; ++w) {
        u[w] += kick;
        const floats p = u[w] + v[w] * t, q = v[w] - u[w] * t;
        u[w] = u[w] + q * s + kick, v[w] -= p * s;
        x[w] += u[w] * dt, y[w] += v[w] * dt;
      }
    std::memcpy(&state[0][first], x, bytes), std::memcpy(&state[1][first], y, bytes);
    std::memcpy(&state[2][first], u, bytes), std::memcpy(&state[3][first], v, bytes);
  };
  constexpr int group = ways * lanes, whole = workloads::particles / group * group;
#pragma omp parallel for schedule(static) num_threads(ls::get_thread_count())
  for (int first = 0; first < whole; first += group) push(first, group * sizeof(float));
  if (whole < workloads::particles) push(whole, (workloads::particles - whole) * sizeof(float));
}

bool any(ints mask) {
#if defined(__AVX512F__)
  return _mm512_test_epi32_mask(reinterpret_cast<__m512i>(mask), reinterpret_cast<__m512i>(mask)) != 0;
#elif defined(__AVX2__)
  return _mm256_movemask_epi8(reinterpret_cast<__m256i>(mask)) != 0;
#else
  int set = 0;
  for (int l = 0; l < lanes; ++l) set |= mask[l];
  return set != 0;
#endif
}

/// It keeps only the counts, so a pixel that has left may go on computing. The width is a multiple of the group.
void hand_mandelbrot(std::vector<int>& counts, int width, int height, int limit) {
  constexpr int ways = 3;
  floats lane{};
  for (int l = 0; l < lanes; ++l) lane[l] = static_cast<float>(l) + 0.5F;
#pragma omp parallel for schedule(dynamic) num_threads(ls::get_thread_count())
  for (int row = 0; row < height; ++row)
    for (int column = 0; column < width; column += ways * lanes) {
      const float cy = -1.2F + (static_cast<float>(row) + 0.5F) * (2.4F / static_cast<float>(height));
      floats cx[ways], x[ways] = {}, y[ways] = {};
      ints count[ways] = {}, active[ways];
      for (int k = 0; k < ways; ++k) {
        cx[k] = -2.2F + (lane + static_cast<float>(column + k * lanes)) * (3.0F / static_cast<float>(width));
        active[k] = ~ints{};
      }
      for (int step = 0; step < limit; ++step) {
        ints alive{};
#pragma GCC unroll 8
        for (int k = 0; k < ways; ++k) {
          const floats x2 = x[k] * x[k], y2 = y[k] * y[k];
          active[k] &= x2 + y2 <= 4, count[k] -= active[k], alive |= active[k];
          y[k] = 2 * x[k] * y[k] + cy, x[k] = x2 - y2 + cx[k];
        }
        if (!any(alive)) break;
      }
      std::memcpy(&counts[row * width + column], count, sizeof count);
    }
}

/// One pass over memory a step. Both arrays begin with the same edges.
void hand_heat(std::vector<float>& u, std::vector<float>& spare, std::int64_t n, int steps) {
  for (int step = 0; step < steps; ++step, u.swap(spare)) {
#pragma omp parallel for schedule(static) num_threads(ls::get_thread_count())
    for (std::int64_t row = 1; row < n - 1; ++row) {
      const float* const __restrict a = &u[row * n];
      float* const __restrict b = &spare[row * n];
      for (std::int64_t k = 1; k < n - 1; ++k)
        b[k] = a[k] + workloads::diffusivity * (a[k + n] + a[k - n] + a[k + 1] + a[k - 1] - 4 * a[k]);
    }
  }
}

template <class Work>
double hand_seconds(int runs, Work work) {
  return workloads::median_with_wait(runs, [&] { return work(), 0; });
}

/// The quicker of a `memcpy` on each core and the runtime's own copy.
double copy_seconds() {
  const ls::queue queue{ls::default_device()};
  const ls::buffer<float> from{queue, workloads::streamed}, to{queue, workloads::streamed};
  queue.fill(from, 1.0F);
  const double runtime = hand_seconds(9, [&] { queue.copy(from, to); });
  const auto on_each_core = [&, threads = ls::get_thread_count()] {
#pragma omp parallel for num_threads(threads)
    for (int part = 0; part < threads; ++part) {
      const std::int64_t first = workloads::streamed * part / threads,
                         last = workloads::streamed * (part + 1) / threads;
      std::memcpy(to.native_handle() + first, from.native_handle() + first, (last - first) * sizeof(float));
    }
  };
  return std::min(runtime, hand_seconds(9, on_each_core));
}

void heat(int n, int steps) {
  std::vector<float> u, spare;
  workloads::report_heat(
      n, steps, "C++",
      [&](std::vector<float>& values) {
        u = spare = values;
        hand_heat(values, spare, n, steps);
      },
      [&] { return hand_seconds(5, [&] { hand_heat(u, spare, n, steps); }); });
}

}  // namespace

int main() try {
  ls::set_default_device("cpu");
  std::printf("Arrays on %s, %d threads\n", ls::default_device().name().c_str(), ls::get_thread_count());
  constexpr int steps = 200;
  workloads::report_cold_start(steps);

  std::vector<std::vector<float>> state(4, some_values(workloads::particles));
  workloads::report_boris(
      steps, "C++", [](auto& arrays) { hand_boris<3>(arrays, steps); },
      [&] {
        return std::min(hand_seconds(15, [&] { hand_boris<3>(state, steps); }),
                        hand_seconds(15, [&] { hand_boris<6>(state, steps); }));
      });

  constexpr int width = 1920, height = 1080, limit = 200;
  std::vector<int> counts(std::size_t{width} * height);
  hand_mandelbrot(counts, width, height, limit);
  workloads::report_mandelbrot(width, height, limit, "C++", counts, [&] {
    return hand_seconds(31, [&] { hand_mandelbrot(counts, width, height, limit); });
  });

  const double copy = copy_seconds();
  workloads::report_streaming(copy);
  heat(8192, 24);
  workloads::report_stencils(8192, 512, 24, copy);
} catch (const std::exception& problem) {
  std::fprintf(stderr, "%s\n", problem.what());
  return 1;
}
