// A five-point stencil. A sub-view picks out the interior, so the kernel has no case for the boundary.
#include "course.hpp"

LS_FN void laplacian(ls::mdspan<const float, 2> u, ls::mdspan<float, 2> result, float spacing) {
  const auto interior = result.subview({1, 1}, {u.extent(0) - 2, u.extent(1) - 2});
  const auto row = ls::global_idx().y, column = ls::global_idx().x;
  if (!interior.contains(row, column)) return;
  const auto near = u.subview({row, column}, {3, 3});
  interior(row, column) = (near(0, 1) + near(2, 1) + near(1, 0) + near(1, 2) - 4 * near(1, 1)) / (spacing * spacing);
}

int main() {
  constexpr int rows = 200, columns = 300;
  constexpr float spacing = 0.1F;
  const std::vector<float> u = random_floats(rows * columns, 1);
  ls::queue queue{ls::default_device()};
  ls::buffer<float> result{queue, u.size()};
  queue.fill(result, 0);
  queue.launch<laplacian>({.threads = {columns - 2, rows - 2}}, ls::shaped(ls::buffer{queue, u}, rows, columns),
                          ls::shaped(result, rows, columns), spacing);

  std::vector<float> expected(u.size());
  for (int row = 1; row < rows - 1; ++row) {
    for (int i = row * columns + 1; i < (row + 1) * columns - 1; ++i) {
      expected[i] = (u[i - columns] + u[i + columns] + u[i - 1] + u[i + 1] - 4 * u[i]) / (spacing * spacing);
    }
  }
  return verdict("Laplacian", result, expected);
}
