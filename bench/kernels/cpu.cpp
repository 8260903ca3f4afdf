// Lockstep's kernels on the CPU, beside OpenMP loops and, for a kernel with barriers, an OpenCL implementation.
#include "opencl_matmul.hpp"
#include "report.hpp"
#include "workloads.hpp"

#include <thread>

namespace {

/// Each side's threads spin for a while after their work, and must not take the other's cores.
template <class Work>
double alone(int runs, Work&& work) {
  std::this_thread::sleep_for(std::chrono::milliseconds{200});
  return median_seconds(runs, work);
}

/// Both sides write `result`, and so work on the same memory, with its huge pages. They take turns, so that a busy
/// spell of the machine does not fall on one alone.
template <class T, class Ours, class Peer>
void compare(const char* work, int runs, const ls::buffer<T>& result, Ours ours, Peer peer) {
  ours();
  const std::vector<T> expected = result.to_vector();
  result.queue().fill(result, T{});
  result.queue().synchronize();
  peer();
  require_same(result.to_vector() == expected, work);
  std::vector<double> our_times, peer_times;
  for (int turn = 0; turn < 3; ++turn) {
    our_times.push_back(alone(runs, ours));
    peer_times.push_back(alone(runs, peer));
  }
  report(work, median(our_times), "OpenMP", median(peer_times));
}

void mandelbrot(const ls::queue& queue, const char* work, int runs, int threads) {
  // Volatile, so that neither side is compiled for these very numbers.
  const volatile int size[] = {1920, 1080, 200};
  const int width = size[0], height = size[1], limit = size[2];
  const ls::buffer<int> counts{queue, width * height};
  ls::set_thread_count(threads);
  const auto ours = [&] {
    queue.launch<workloads::mandelbrot>({.threads = {width, height}}, counts, width, height, limit);
    queue.synchronize();
  };
  compare(work, runs, counts, ours, [=, out = counts.native_handle()] {
#pragma omp parallel for schedule(dynamic) num_threads(threads)
    for (int row = 0; row < height; ++row) {
      for (int column = 0; column < width; ++column)
        out[row * width + column] = workloads::escape_count(column, row, width, height, limit);
    }
  });
}

void add(const ls::queue& queue, const char* work, int n, int threads) {
  const ls::buffer<float> a{queue, some_values(n)}, b{queue, some_values(n)}, sum{queue, n};
  const auto ours = [&] {
    queue.launch<workloads::add>({.threads = n}, a, b, sum);
    queue.synchronize();
  };
  compare(work, 21, sum, ours, [n, threads, x = a.native_handle(), y = b.native_handle(), out = sum.native_handle()] {
#pragma omp parallel for num_threads(threads)
    for (int i = 0; i < n; ++i) out[i] = x[i] + y[i];
  });
}

void laplacian(const ls::queue& queue, int threads) {
  const char* const work = "Laplacian through mdspan, 8000x8000";
  const volatile int size = 8000;
  const ls::index_t n = size, wide = n + 2;
  const ls::buffer<float> u{queue, some_values(wide * wide)}, result{queue, n * n};
  const auto ours = [&] {
    queue.launch<workloads::laplacian>({.threads = {n, n}}, ls::shaped(u, wide, wide), ls::shaped(result, n, n));
    queue.synchronize();
  };
  compare(work, 11, result, ours, [n, wide, threads, in = u.native_handle(), out = result.native_handle()] {
#pragma omp parallel for num_threads(threads)
    for (ls::index_t row = 0; row < n; ++row) {
      for (ls::index_t column = 0; column < n; ++column) {
        const float* const at = in + (row + 1) * wide + column + 1;
        out[row * n + column] = at[-wide] + at[wide] + at[-1] + at[1] - 4 * at[0];
      }
    }
  });
}

void launch(const ls::queue& queue, int threads) {
  const ls::buffer<float> a{queue, 1}, b{queue, 1};
  const double ours = alone(2001, [&] {
    queue.launch<workloads::nothing>({.grid = threads, .block = 32}, a, b, 1.0f);
    queue.synchronize();
  });
  const double peer = alone(2001, [&] {
#pragma omp parallel num_threads(threads)
    asm volatile("");
  });
  report("An empty launch and a wait", ours, "OpenMP", peer);
}

void block_sum(const ls::queue& queue) {
  constexpr int n = 1 << 22;
  const ls::buffer<float> values{queue, some_values(n)}, sums{queue, n / workloads::sum_block};
  report("Block sum, 2^22", alone(5, [&] {
           queue.launch<workloads::block_sum>({.threads = n, .block = workloads::sum_block}, values, sums);
           queue.synchronize();
         }));
}

void matmul(const ls::queue& queue) {
  constexpr int n = 512, tile = workloads::tile;
  const char* const work = "Tiled matmul, 512";
  const std::vector<float> values = some_values(std::size_t{n} * n);
  const ls::buffer<float> a{queue, values}, product{queue, n * n};
  const double ours = alone(5, [&] {
    queue.launch<workloads::matmul>({.threads = {n, n}, .block = {tile, tile}}, a, a, product, n);
    queue.synchronize();
  });
  const auto peer = time_opencl_square(values, n, tile);
  if (!peer) return report(work, ours);
  require_same(product.to_vector() == peer->product, work);
  report(work, ours, peer->platform.c_str(), peer->seconds);
}

}  // namespace

int main() {
  const ls::queue queue{ls::device{"cpu"}};
  const int threads = ls::get_thread_count();
  std::printf("Kernels on %s, %d threads\n", queue.device().name().c_str(), threads);
  mandelbrot(queue, "Mandelbrot 1920x1080x200, one thread", 1, 1);
  mandelbrot(queue, "Mandelbrot 1920x1080x200, all threads", 5, threads);
  add(queue, "Vector add, 2^27", 1 << 27, threads);
  add(queue, "Vector add, 2^20", 1 << 20, threads);
  laplacian(queue, threads);
  launch(queue, threads);
  block_sum(queue);
  matmul(queue);
}
