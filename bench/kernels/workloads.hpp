// The kernels that both benchmarks time, as a user would write them.
#pragma once

#include <lockstep/kernel.hpp>

#include <cstdint>

namespace ls = lockstep;

namespace workloads {

constexpr int sum_block = 256;
constexpr int tile = 16;

LS_FN int escape_count(int column, int row, int width, int height, int limit) {
  const float cx = -2.2f + (static_cast<float>(column) + 0.5f) * (3.0f / static_cast<float>(width));
  const float cy = -1.2f + (static_cast<float>(row) + 0.5f) * (2.4f / static_cast<float>(height));
  float x = 0, y = 0;
  int count = 0;
  for (; count < limit; ++count) {
    const float x2 = x * x, y2 = y * y;
    if (x2 + y2 > 4) break;
    y = 2 * x * y + cy;
    x = x2 - y2 + cx;
  }
  return count;
}

LS_FN void mandelbrot(ls::span<int> counts, int width, int height, int limit) {
  const int column = static_cast<int>(ls::global_idx().x), row = static_cast<int>(ls::global_idx().y);
  if (column < width && row < height) counts[row * width + column] = escape_count(column, row, width, height, limit);
}

LS_FN void add(ls::span<const float> a, ls::span<const float> b, ls::span<float> sum) {
  const auto i = ls::global_idx().x;
  if (i < sum.size()) sum[i] = a[i] + b[i];
}

LS_FN void laplacian(ls::mdspan<const float, 2> u, ls::mdspan<float, 2> interior) {
  const auto row = ls::global_idx().y, column = ls::global_idx().x;
  if (!interior.contains(row, column)) return;
  const auto near = u.subview({row, column}, {3, 3});
  interior(row, column) = near(0, 1) + near(2, 1) + near(1, 0) + near(1, 2) - 4 * near(1, 1);
}

LS_FN void block_sum(ls::span<const float> values, ls::span<float> sums) {
  LS_SHARED float per_warp[sum_block / 32];
  const auto i = ls::global_idx().x;
  const auto thread = ls::thread_idx().x;
  float sum = i < values.size() ? values[i] : 0;
  for (int offset = ls::warp_size() / 2; offset > 0; offset /= 2) sum += ls::shuffle_down(sum, offset);
  if (ls::lane_id() == 0) per_warp[thread / ls::warp_size()] = sum;
  ls::barrier();
  if (thread != 0) return;
  for (int warp = 1; warp < sum_block / ls::warp_size(); ++warp) sum += per_warp[warp];
  sums[ls::block_idx().x] = sum;
}

/// Of square matrices whose size is a multiple of the tile.
LS_FN void matmul(ls::span<const float> a, ls::span<const float> b, ls::span<float> product, int n) {
  LS_SHARED float a_tile[tile][tile];
  LS_SHARED float b_tile[tile][tile];
  const auto x = ls::thread_idx().x, y = ls::thread_idx().y;
  const auto column = ls::global_idx().x, row = ls::global_idx().y;
  float sum = 0;
  for (int start = 0; start < n; start += tile) {
    a_tile[y][x] = a[row * n + start + x];
    b_tile[y][x] = b[(start + y) * n + column];
    ls::barrier();
    for (int k = 0; k < tile; ++k) sum += a_tile[y][k] * b_tile[k][x];
    ls::barrier();
  }
  product[row * n + column] = sum;
}

LS_FN void nothing(ls::span<float> /*a*/, ls::span<const float> /*b*/, float /*scalar*/) {}

}  // namespace workloads
