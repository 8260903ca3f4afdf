// Lockstep's kernels beside the same kernels in plain CUDA. Each figure is the median wall time of a launch and a wait.
#include "report.hpp"
#include "workloads.hpp"

namespace {

using workloads::sum_block;
using workloads::tile;

__global__ void plain_mandelbrot(int* counts, int width, int height, int limit) {
  const int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
  if (column < width && row < height)
    counts[row * width + column] = workloads::escape_count(column, row, width, height, limit);
}

__global__ void plain_add(const float* a, const float* b, float* sum, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) sum[i] = a[i] + b[i];
}

__global__ void plain_laplacian(const float* u, float* interior, int n) {
  const int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y, wide = n + 2;
  if (row >= n || column >= n) return;
  const float* const at = u + (row + 1) * wide + column + 1;
  interior[row * n + column] = at[-wide] + at[wide] + at[-1] + at[1] - 4 * at[0];
}

__global__ void plain_block_sum(const float* values, float* sums, int n) {
  __shared__ float per_warp[sum_block / 32];
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = i < n ? values[i] : 0;
  for (int offset = 16; offset > 0; offset /= 2) sum += __shfl_down_sync(0xffffffff, sum, offset);
  if (threadIdx.x % 32 == 0) per_warp[threadIdx.x / 32] = sum;
  __syncthreads();
  if (threadIdx.x != 0) return;
  for (int warp = 1; warp < sum_block / 32; ++warp) sum += per_warp[warp];
  sums[blockIdx.x] = sum;
}

__global__ void plain_matmul(const float* a, const float* b, float* product, int n) {
  __shared__ float a_tile[tile][tile];
  __shared__ float b_tile[tile][tile];
  const int x = threadIdx.x, y = threadIdx.y;
  const int column = blockIdx.x * blockDim.x + x, row = blockIdx.y * blockDim.y + y;
  float sum = 0;
  for (int start = 0; start < n; start += tile) {
    a_tile[y][x] = a[row * n + start + x];
    b_tile[y][x] = b[(start + y) * n + column];
    __syncthreads();
    for (int k = 0; k < tile; ++k) sum += a_tile[y][k] * b_tile[k][x];
    __syncthreads();
  }
  product[row * n + column] = sum;
}

__global__ void plain_nothing(float*, const float*, float) {}

class bench {
public:
  explicit bench(ls::device gpu) : queue_(gpu), stream_(static_cast<cudaStream_t>(queue_.native_handle())) {}

  void mandelbrot(int width, int height, int limit, bool first) {
    const std::string work =
        "Mandelbrot " + std::to_string(width) + "x" + std::to_string(height) + "x" + std::to_string(limit);
    const ls::buffer<int> counts{queue_, width * height};
    const ls::host_buffer<int> picture{queue_, width * height};
    const auto draw = [&] {
      queue_.launch<workloads::mandelbrot>({.threads = {width, height}, .block = {16, 16}}, counts, width, height,
                                           limit);
    };
    if (first) report(work + ", first launch", seconds_of([&] { draw(), queue_.synchronize(); }));
    compare(work + ", kernel alone", counts, draw, [&] {
      const dim3 grid(ls::ceil_div(width, 16), ls::ceil_div(height, 16));
      plain_mandelbrot<<<grid, dim3(16, 16), 0, stream_>>>(counts.native_handle(), width, height, limit);
    });
    report(work + ", kernel and copy",
           median_seconds(11, [&] { draw(), queue_.copy(counts, picture), queue_.synchronize(); }));
  }

  void streaming() {
    constexpr int n = 1 << 27, blocks = n / sum_block;
    const ls::buffer<float> a{queue_, some_values(n)}, b{queue_, n}, sum{queue_, n}, sums{queue_, blocks};
    queue_.fill(b, 0.1f);
    compare(
        "Vector add, 2^27", sum, [&] { queue_.launch<workloads::add>({.threads = n}, a, b, sum); },
        [&] { plain_add<<<n / 256, 256, 0, stream_>>>(a.native_handle(), b.native_handle(), sum.native_handle(), n); });
    compare(
        "Block sum, 2^27", sums,
        [&] { queue_.launch<workloads::block_sum>({.grid = blocks, .block = sum_block}, a, sums); },
        [&] { plain_block_sum<<<blocks, sum_block, 0, stream_>>>(a.native_handle(), sums.native_handle(), n); });
  }

  void laplacian() {
    constexpr int n = 8192, wide = n + 2;
    const ls::buffer<float> u{queue_, some_values(wide * wide)}, result{queue_, n * n};
    compare(
        "Laplacian through mdspan, 8192x8192", result,
        [&] {
          queue_.launch<workloads::laplacian>({.threads = {n, n}}, ls::shaped(u, wide, wide), ls::shaped(result, n, n));
        },
        [&] {
          plain_laplacian<<<dim3(n / 128, n / 2), dim3(128, 2), 0, stream_>>>(u.native_handle(), result.native_handle(),
                                                                              n);
        });
  }

  void matmul() {
    constexpr int n = 4096;
    const ls::buffer<float> a{queue_, some_values(n * n)}, b{queue_, some_values(n * n)}, product{queue_, n * n};
    compare(
        "Tiled matmul, 4096", product,
        [&] { queue_.launch<workloads::matmul>({.threads = {n, n}, .block = {tile, tile}}, a, b, product, n); },
        [&] {
          plain_matmul<<<dim3(n / tile, n / tile), dim3(tile, tile), 0, stream_>>>(a.native_handle(), b.native_handle(),
                                                                                   product.native_handle(), n);
        });
  }

  /// The host's time in the call, in bursts that do not fill the driver's queue.
  void launch() {
    constexpr int burst = 200;
    const ls::buffer<float> a{queue_, 1}, b{queue_, 1};
    const auto per_launch = [&](auto&& once) {
      queue_.synchronize();
      return seconds_of([&] {
               for (int at = 0; at < burst; ++at) once();
             }) /
             burst;
    };
    std::vector<double> ours, plain;
    for (int run = 0; run < 101; ++run) {
      ours.push_back(per_launch([&] { queue_.launch<workloads::nothing>({.grid = 1, .block = 32}, a, b, 1.0f); }));
      plain.push_back(
          per_launch([&] { plain_nothing<<<1, 32, 0, stream_>>>(a.native_handle(), b.native_handle(), 1.0f); }));
    }
    report("A launch with two buffers", median(ours), "CUDA", median(plain));
  }

private:
  /// In turns, so that a changing clock rate falls on both alike.
  template <class T, class Ours, class Plain>
  void compare(const std::string& work, const ls::buffer<T>& result, Ours ours, Plain plain) {
    ours();
    const std::vector<T> expected = result.to_vector();
    queue_.fill(result, T{});
    plain();
    require_same(result.to_vector() == expected, work);
    std::vector<double> our_times, plain_times;
    for (int run = 0; run < 21; ++run) {
      our_times.push_back(seconds_of([&] { ours(), queue_.synchronize(); }));
      plain_times.push_back(seconds_of([&] { plain(), cudaStreamSynchronize(stream_); }));
    }
    report(work, median(our_times), "CUDA", median(plain_times));
  }

  ls::queue queue_;
  cudaStream_t stream_;
};

}  // namespace

int main() {
  if (!ls::has_accelerator()) {
    std::printf("Kernels on a GPU: skipped, since there is none\n");
    return 0;
  }
  const ls::device gpu{"cuda"};
  std::printf("Kernels on %s\n", gpu.name().c_str());
  bench all{gpu};
  all.mandelbrot(1920, 1080, 200, /*first=*/true);  // the size that the CPU is timed on
  all.mandelbrot(7680, 4320, 2000, /*first=*/false);
  all.streaming();
  all.laplacian();
  all.matmul();
  all.launch();
}
