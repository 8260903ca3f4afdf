// Each block computes one tile of the product. It stages a tile of each factor in shared memory, so an element read
// from global memory once is used `side` times.
#include "course.hpp"

constexpr int side = 16;

LS_FN float at_or_zero(ls::mdspan<const float, 2> tile, ls::index_t row, ls::index_t column) {
  return tile.contains(row, column) ? tile(row, column) : 0;
}

LS_FN void matmul(ls::mdspan<const float, 2> a, ls::mdspan<const float, 2> b, ls::mdspan<float, 2> c) {
  LS_SHARED float staged_a[side][side];
  LS_SHARED float staged_b[side][side];
  const auto row = ls::thread_idx().y, column = ls::thread_idx().x;
  const ls::dim3 block = ls::block_idx();

  float sum = 0;
  for (ls::index_t step = 0; step * side < a.extent(1); ++step) {
    staged_a[row][column] = at_or_zero(a.tile({side, side}, {block.y, step}), row, column);
    staged_b[row][column] = at_or_zero(b.tile({side, side}, {step, block.x}), row, column);
    ls::barrier();
    for (int k = 0; k < side; ++k) sum = ls::fma(staged_a[row][k], staged_b[k][column], sum);  // fused only by name
    ls::barrier();  // or a quick thread would overwrite what a slow one still reads
  }
  const auto mine = c.tile({side, side}, {block.y, block.x});
  if (mine.contains(row, column)) mine(row, column) = sum;
}

int main() {
  constexpr int rows = 100, inner = 150, columns = 120;
  const std::vector<float> a = random_floats(rows * inner, 1), b = random_floats(inner * columns, 2);
  ls::queue queue{ls::default_device()};
  ls::buffer<float> c{queue, rows * columns};
  queue.launch<matmul>({.threads = {columns, rows}, .block = {side, side}},
                       ls::shaped(ls::buffer{queue, a}, rows, inner), ls::shaped(ls::buffer{queue, b}, inner, columns),
                       ls::shaped(c, rows, columns));

  std::vector<float> expected;
  for (int row = 0; row < rows; ++row) {
    for (int column = 0; column < columns; ++column) {
      float sum = 0;
      for (int k = 0; k < inner; ++k) sum = ls::fma(a[row * inner + k], b[k * columns + column], sum);
      expected.push_back(sum);
    }
  }
  return verdict("tiled matmul", c, expected);
}
