// The fixed-order product on a GPU: tiles in shared memory, the next one loading while this one is used.
#include "routines/matmul/matmul.hpp"
#include "routines/opencl/program.hpp"
#include "runtime/backend.hpp"

#include <fmt/core.h>

#include <cstdlib>

namespace lockstep::routines {
namespace {

struct parameters {
  const std::byte *a, *b;
  std::byte* c;
  std::int64_t m, n, k;
  libraries::matrix_strides a_strides, b_strides;
  std::int64_t down, across;  ///< tiles
};

/// Expects the type T; R, the side of a thread's square of results; and A_ALONG_K and B_ALONG_K, which tell whether
/// an operand's neighbours in memory differ in k.
constexpr std::string_view kernel_text = R"(
typedef long long wide;
struct strides { wide stack, row, column; };
struct parameters { const T *a, *b; T* c; wide m, n, k; strides sa, sb; wide down, across; };

constexpr int side = 16 * R, depth = R == 8 ? 8 : 32, loads = side * depth / 256;
constexpr int run = R < 16 / sizeof(T) ? R : 16 / sizeof(T);  // neighbours that a thread reads at once
struct alignas(run * sizeof(T)) neighbours { T at[run]; };
typedef T tile[depth][side + 16 / sizeof(T)];

__device__ inline float multiply_add(float a, float b, float c) { return __fmaf_rn(a, b, c); }
__device__ inline double multiply_add(double a, double b, double c) { return __fma_rn(a, b, c); }
template <class U> __device__ inline U multiply_add(U a, U b, U c) { return a * b + c; }

// Brings tiles of one operand to shared memory. Past its last row or column, it repeats that one.
template <bool along_k>
struct loader {
  const T* from[loads];
  T held[loads];
  wide step;

  __device__ static int x(int i) { return along_k ? threadIdx.x / depth + i * (256 / depth) : threadIdx.x % side; }
  __device__ static int k(int i) { return along_k ? threadIdx.x % depth : threadIdx.x / side + i * (256 / side); }

  __device__ loader(const T* matrix, wide first, wide extent, wide stride, wide k_stride) : step(depth * k_stride) {
#pragma unroll
    for (int i = 0; i < loads; ++i) from[i] = matrix + min(first + x(i), extent - 1) * stride + k(i) * k_stride;
  }
  __device__ void fetch(wide left, T padding) {
    const int valid = (int)min(left, (wide)depth);
#pragma unroll
    for (int i = 0; i < loads; ++i) {
      held[i] = k(i) < valid ? __ldg(from[i]) : padding;
      from[i] += step;
    }
  }
  __device__ void store(tile& to) const {
#pragma unroll
    for (int i = 0; i < loads; ++i) to[k(i)][x(i)] = held[i];
  }
};

__device__ inline int place(int thread, int i) { return i / run * (16 * run) + thread * run + i % run; }

extern "C" __global__ void __launch_bounds__(256, sizeof(T) == 4 ? 2 : 1) matmul(const parameters p) {
  __shared__ __align__(16) tile a_tiles[2], b_tiles[2];
  const unsigned down = p.down, across = p.across, matrix = blockIdx.x / across / down;
  const wide row = (wide)(blockIdx.x / across % down) * side, column = (wide)(blockIdx.x % across) * side;
  const int warp = threadIdx.x / 32, lane = threadIdx.x % 32, y = warp / 2 * 4 + lane / 8, x = warp % 2 * 8 + lane % 8;
  loader<A_ALONG_K> a(p.a + matrix * p.sa.stack, row, p.m, p.sa.row, p.sa.column);
  loader<B_ALONG_K> b(p.b + matrix * p.sb.stack, column, p.n, p.sb.column, p.sb.row);

  // Past the last k the products are -0, which changes no total.
  T totals[R][R] = {};
  a.fetch(p.k, -T(0));
  b.fetch(p.k, T(0));
  int now = 0;
  for (wide left = p.k; left > 0; left -= depth, now ^= 1) {
    a.store(a_tiles[now]);
    b.store(b_tiles[now]);
    __syncthreads();
    a.fetch(max(left - depth, 0LL), -T(0));
    b.fetch(max(left - depth, 0LL), T(0));
#pragma unroll
    for (int k = 0; k < depth; ++k) {
      neighbours u[R / run], v[R / run];
#pragma unroll
      for (int i = 0; i < R; i += run) {
        u[i / run] = *(const neighbours*)&a_tiles[now][k][place(y, i)];
        v[i / run] = *(const neighbours*)&b_tiles[now][k][place(x, i)];
      }
#pragma unroll
      for (int i = 0; i < R; ++i)
#pragma unroll
        for (int j = 0; j < R; ++j) totals[i][j] = multiply_add(u[i / run].at[i % run], v[j / run].at[j % run], totals[i][j]);
    }
  }

  T* const corner = p.c + (matrix * p.m + row) * p.n + column;
#pragma unroll
  for (int i = 0; i < R; ++i)
#pragma unroll
    for (int j = 0; j < R; ++j)
      if (row + place(y, i) < p.m && column + place(x, j) < p.n) corner[place(y, i) * p.n + place(x, j)] = totals[i][j];
}
)";

const char* spelling_of(dtype type) {
  return type == float32 ? "float" : type == float64 ? "double" : type == uint32 ? "unsigned" : "unsigned long long";
}

}  // namespace

ir::prepared_routine matmul_on_gpu(const call_site& site, const kind::matmul& /*asked*/) {
  runtime::device& on = site.device;
  const libraries::product problem = product_at(site);
  if (opencl::is_opencl(on)) return fixed_order_on_opencl(on, site.mode, problem);
  const auto& [type, count, m, n, k, a, b] = problem;
  const auto tiles = [](std::int64_t extent, int square) { return (extent - 1) / (16 * square) + 1; };
  const bool large = m > 64 && n > 64 && 2 * count * tiles(m, 8) * tiles(n, 8) >= on.target().workers;
  const int square = large ? 8 : 2;
  const std::string source =
      fmt::format("typedef {} T;\nconstexpr int R = {};\nconstexpr bool A_ALONG_K = {}, B_ALONG_K = {};\n{}",
                  spelling_of(type), square, m == 1 || std::abs(a.column) < std::abs(a.row),
                  n == 1 || std::abs(b.row) < std::abs(b.column), kernel_text);
  void* const kernel = on.compile(source, math_mode::strict)->function("matmul");
  const parameters fixed{nullptr, nullptr, nullptr, m, n, k, a, b, tiles(m, square), tiles(n, square)};
  return {.run = [=, &on, blocks = count * fixed.down * fixed.across](const ir::routine_arguments& at) {
    parameters given = fixed;
    given.a = at.operands[0];
    given.b = at.operands[1];
    given.c = at.results[0];
    on.default_stream().launch(kernel, blocks, 256, std::as_bytes(std::span{&given, 1}));
  }};
}

}  // namespace lockstep::routines
