// What the kernel vocabulary costs on a GPU: the math library beside CUDA's, block_reduce beside CUB's, and mdspan's
// tiles beside hand-written indices. Each figure is the median wall time of a launch and a wait.
#include <cub/block/block_reduce.cuh>
#include <lockstep/kernel.hpp>

#include "../kernels/report.hpp"

namespace ls = lockstep;

namespace {

constexpr int block = 256;
constexpr int side = 16;

/// Enough calls on each thread that arithmetic, not memory, sets the time.
template <class Function, class T>
LS_FN void tabulate(ls::span<T> sums) {
  const auto i = ls::global_idx().x;
  T x = T{0.01} + static_cast<T>(i % 4096) / 8192, sum = 0;
  for (int call = 0; call < 256; ++call, x += T{0x1p-9}) sum += Function{}(x);
  sums[i] = sum;
}

LS_FN void sum_blocks(ls::span<const float> values, ls::span<float> sums) {
  const float sum = ls::block_reduce(values[ls::global_idx().x]);
  if (ls::thread_idx().x == 0) sums[ls::block_idx().x] = sum;
}

__global__ void cub_sum_blocks(const float* values, float* sums) {
  const float sum = cub::BlockReduce<float, block>{}.Sum(values[blockIdx.x * blockDim.x + threadIdx.x]);
  if (threadIdx.x == 0) sums[blockIdx.x] = sum;
}

LS_FN void matmul(ls::mdspan<const float, 2> a, ls::mdspan<const float, 2> b, ls::mdspan<float, 2> c) {
  LS_SHARED float staged_a[side][side];
  LS_SHARED float staged_b[side][side];
  const auto y = ls::thread_idx().y, x = ls::thread_idx().x;
  const ls::dim3 at = ls::block_idx();
  float sum = 0;
  for (ls::index_t step = 0; step * side < a.extent(1); ++step) {
    const auto of_a = a.tile({side, side}, {at.y, step}), of_b = b.tile({side, side}, {step, at.x});
    staged_a[y][x] = of_a.contains(y, x) ? of_a(y, x) : 0;
    staged_b[y][x] = of_b.contains(y, x) ? of_b(y, x) : 0;
    ls::barrier();
    for (int k = 0; k < side; ++k) sum = ls::fma(staged_a[y][k], staged_b[k][x], sum);
    ls::barrier();
  }
  const auto mine = c.tile({side, side}, {at.y, at.x});
  if (mine.contains(y, x)) mine(y, x) = sum;
}

__global__ void plain_matmul(const float* a, const float* b, float* c, int n) {
  __shared__ float staged_a[side][side];
  __shared__ float staged_b[side][side];
  const int y = threadIdx.y, x = threadIdx.x;
  const int row = blockIdx.y * side + y, column = blockIdx.x * side + x;
  float sum = 0;
  for (int start = 0; start < n; start += side) {
    staged_a[y][x] = row < n && start + x < n ? a[row * n + start + x] : 0;
    staged_b[y][x] = start + y < n && column < n ? b[(start + y) * n + column] : 0;
    __syncthreads();
    for (int k = 0; k < side; ++k) sum = fmaf(staged_a[y][k], staged_b[k][x], sum);
    __syncthreads();
  }
  if (row < n && column < n) c[row * n + column] = sum;
}

template <class Ours, class Peer>
void compare(const ls::queue& queue, const std::string& work, const char* peer_name, Ours ours, Peer peer) {
  const auto stream = static_cast<cudaStream_t>(queue.native_handle());
  report(work, median_seconds(11, [&] { ours(), queue.synchronize(); }), peer_name,
         median_seconds(11, [&] { peer(stream), cudaStreamSynchronize(stream); }));
}

template <class Ours, class Theirs, class T>
void compare_function(const ls::queue& queue, const std::string& name) {
  const ls::buffer<T> sums{queue, 1 << 22};
  compare(
      queue, name + (sizeof(T) == 4 ? ", float" : ", double") + ", 2^30 calls", "CUDA",
      [&] { queue.launch<tabulate<Ours, T>>({.threads = sums.size()}, sums); },
      [&](cudaStream_t) { queue.launch<tabulate<Theirs, T>>({.threads = sums.size()}, sums); });
}

#define EACH_FUNCTION(X) X(exp, (x)) X(log, (x)) X(pow, (x, x + 1)) X(sin, (x)) X(atan, (x)) X(tanh, (x)) X(erf, (x))

#define DEFINE(f, arguments)        \
  struct our_##f {                  \
    template <class T>              \
    LS_FN T operator()(T x) const { \
      return ls::f arguments;       \
    }                               \
  };                                \
  struct cuda_##f {                 \
    template <class T>              \
    LS_FN T operator()(T x) const { \
      return ::f arguments;         \
    }                               \
  };
EACH_FUNCTION(DEFINE)

void compare_functions(const ls::queue& queue) {
#define COMPARE(f, arguments)                            \
  compare_function<our_##f, cuda_##f, float>(queue, #f); \
  compare_function<our_##f, cuda_##f, double>(queue, #f);
  EACH_FUNCTION(COMPARE)
}

void compare_reductions(const ls::queue& queue) {
  constexpr int blocks = 1 << 19;
  const ls::buffer<float> values{queue, blocks * block}, ours{queue, blocks}, theirs{queue, blocks};
  queue.fill(values, 3);  // sums that are exact in any order
  compare(
      queue, "block_reduce, 2^27", "CUB",
      [&] { queue.launch<sum_blocks>({.grid = blocks, .block = block}, values, ours); },
      [&](cudaStream_t stream) {
        cub_sum_blocks<<<blocks, block, 0, stream>>>(values.native_handle(), theirs.native_handle());
      });
  require_same(ours.to_vector() == theirs.to_vector(), "block_reduce");
}

void compare_tiles(const ls::queue& queue) {
  constexpr int n = 4096;
  const ls::buffer<float> a{queue, some_values(n * n)}, ours{queue, n * n}, theirs{queue, n * n};
  const auto factor = ls::shaped(a, n, n);
  compare(
      queue, "Matmul through mdspan's tiles, 4096", "CUDA",
      [&] { queue.launch<matmul>({.threads = {n, n}, .block = {side, side}}, factor, factor, ls::shaped(ours, n, n)); },
      [&](cudaStream_t stream) {
        plain_matmul<<<dim3(n / side, n / side), dim3(side, side), 0, stream>>>(a.native_handle(), a.native_handle(),
                                                                                theirs.native_handle(), n);
      });
  require_same(ours.to_vector() == theirs.to_vector(), "matmul");
}

}  // namespace

int main() {
  if (!ls::has_accelerator()) {
    std::printf("The kernel vocabulary on a GPU: skipped, since there is none\n");
    return 0;
  }
  const ls::queue queue{ls::device{"cuda"}};
  std::printf("The kernel vocabulary on %s\n", queue.device().name().c_str());
  compare_functions(queue);
  compare_reductions(queue);
  compare_tiles(queue);
}
