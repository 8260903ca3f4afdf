// A GPU's memory is fast when neighbouring threads touch neighbouring elements. A plain transpose can have that for its
// reads or its writes. Turning each tile in shared memory has it for both.
#include "course.hpp"

constexpr int side = 32;

LS_FN void transpose(ls::mdspan<const float, 2> in, ls::mdspan<float, 2> out) {
  LS_SHARED float staged[side][side + 1];  // the spare column spreads each column over all banks of shared memory
  const ls::dim3 thread = ls::thread_idx(), block = ls::block_idx();
  const auto from = in.tile({side, side}, {block.y, block.x});
  const auto to = out.tile({side, side}, {block.x, block.y});

  for (auto row = thread.y; row < side; row += ls::block_dim().y) {
    if (from.contains(row, thread.x)) staged[row][thread.x] = from(row, thread.x);
  }
  ls::barrier();
  for (auto row = thread.y; row < side; row += ls::block_dim().y) {
    if (to.contains(row, thread.x)) to(row, thread.x) = staged[thread.x][row];
  }
}

int main() {
  constexpr int rows = 300, columns = 500;
  const std::vector<float> matrix = random_floats(rows * columns, 1);
  ls::queue queue{ls::default_device()};
  ls::buffer<float> turned{queue, matrix.size()};
  queue.launch<transpose>({.grid = {ls::ceil_div(columns, side), ls::ceil_div(rows, side)}, .block = {side, 8}},
                          ls::shaped(ls::buffer{queue, matrix}, rows, columns), ls::shaped(turned, columns, rows));

  std::vector<float> expected;
  for (int column = 0; column < columns; ++column) {
    for (int row = 0; row < rows; ++row) expected.push_back(matrix[row * columns + column]);
  }
  return verdict("tiled transpose", turned, expected);
}
