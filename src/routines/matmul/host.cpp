// The fixed-order product on a CPU: a plain loop for `reference`, and tiles that stay in registers for `cpu`.
#include "routines/host/vectors.hpp"
#include "routines/matmul/matmul.hpp"
#include "runtime/backend.hpp"

#include <algorithm>
#include <cmath>

namespace lockstep::routines {
namespace {

using std::int64_t;

constexpr int64_t task_rows = 120, task_columns = 256, slab_depth = 256;

template <class T>
T multiply_add(T a, T b, T c) {
  if constexpr (std::is_integral_v<T>) {
    return a * b + c;
  } else {
    return std::fma(a, b, c);
  }
}

/// One task's part of one result. The pointers are to its first row and column.
template <class T>
struct block {
  static constexpr int tile_rows = 6, tile_columns = 64 / sizeof(T);

  const libraries::product& whole;
  const T *a, *b;
  T* c;
  int64_t rows, columns;

  void compute_plainly() const {
    for (int64_t i = 0; i < rows; ++i) {
      for (int64_t j = 0; j < columns; ++j) {
        T total = 0;
        for (int64_t k = 0; k < whole.k; ++k)
          total = multiply_add(a[i * whole.a.row + k * whole.a.column], b[k * whole.b.row + j * whole.b.column], total);
        c[i * whole.n + j] = total;
      }
    }
  }

  void compute_in_tiles() const {
    alignas(64) T a_strips[task_rows / tile_rows][slab_depth][tile_rows], b_strip[slab_depth][tile_columns];
    for (int64_t first = 0; first < whole.k; first += slab_depth) {
      const int64_t depth = std::min(slab_depth, whole.k - first);
      for (int64_t i = 0; i < rows; i += tile_rows)
        pack(a_strips[i / tile_rows], a + i * whole.a.row + first * whole.a.column, rows - i, whole.a.row, depth,
             whole.a.column);
      for (int64_t j = 0; j < columns; j += tile_columns) {
        pack(b_strip, b + first * whole.b.row + j * whole.b.column, columns - j, whole.b.column, depth, whole.b.row);
        for (int64_t i = 0; i < rows; i += tile_rows)
          add_to_tile(i, j, a_strips[i / tile_rows], b_strip, depth, first == 0);
      }
    }
  }

  /// Past the `available` rows or columns, it repeats the last.
  template <int width>
  static void pack(T (*strip)[width], const T* from, int64_t available, int64_t stride, int64_t depth,
                   int64_t k_stride) {
    int64_t offsets[width];
    for (int64_t x = 0; x < width; ++x) offsets[x] = std::min(x, available - 1) * stride;
    for (int64_t k = 0; k < depth; ++k)
      for (int x = 0; x < width; ++x) strip[k][x] = from[k * k_stride + offsets[x]];
  }

  void add_to_tile(int64_t row, int64_t column, const T (*a_strip)[tile_rows], const T (*b_strip)[tile_columns],
                   int64_t depth, bool from_zero) const {
    const int64_t height = std::min<int64_t>(tile_rows, rows - row);
    const int64_t width = std::min<int64_t>(tile_columns, columns - column);
    T* const corner = c + row * whole.n + column;
    alignas(64) T totals[tile_rows][tile_columns] = {};
    for (int64_t i = 0; i < height && !from_zero; ++i) std::copy_n(corner + i * whole.n, width, totals[i]);
    for (int64_t k = 0; k < depth; ++k) {
#pragma GCC unroll 6
      for (int i = 0; i < tile_rows; ++i) {
#pragma GCC unroll 2  // fewer than its iterations, so that it is vectorised before it is unrolled
        for (int j = 0; j < tile_columns; ++j) totals[i][j] = multiply_add(a_strip[k][i], b_strip[k][j], totals[i][j]);
      }
    }
    for (int64_t i = 0; i < height; ++i) std::copy_n(totals[i], width, corner + i * whole.n);
  }
};

template <class T>
ir::prepared_routine prepare_for(runtime::device& on, const libraries::product& problem) {
  const int64_t down = (problem.m + task_rows - 1) / task_rows, across = (problem.n + task_columns - 1) / task_columns;
  const int64_t blocks = problem.count * down * across;
  const int64_t share =
      1 + (1 << 18) / (std::min(problem.m, task_rows) * std::min(problem.n, task_columns)) / problem.k;
  const bool wide = on.target().model == runtime::execution_model::simd && has_wide_vectors();
  const bool tiled = wide && std::min(problem.m, task_rows) * std::min(problem.n, task_columns) > 16 &&
                     std::max(problem.n, problem.k) > 4;
  return {.run = [=, &on](const ir::routine_arguments& at) {
    const T *const a = reinterpret_cast<T*>(at.operands[0]), *const b = reinterpret_cast<T*>(at.operands[1]);
    T* const c = reinterpret_cast<T*>(at.results[0]);
    on.default_stream().run_tasks((blocks + share - 1) / share, [=](int64_t task) {
      for (int64_t index = task * share; index < std::min(blocks, (task + 1) * share); ++index) {
        const int64_t matrix = index / (down * across), i = index % down * task_rows;
        const int64_t j = index / down % across * task_columns;
        const block<T> part{problem,
                            a + matrix * problem.a.stack + i * problem.a.row,
                            b + matrix * problem.b.stack + j * problem.b.column,
                            c + (matrix * problem.m + i) * problem.n + j,
                            std::min(task_rows, problem.m - i),
                            std::min(task_columns, problem.n - j)};
        if (tiled) {
          with_wide_vectors([&] { part.compute_in_tiles(); });
        } else if (wide) {
          with_wide_vectors([&] { part.compute_plainly(); });
        } else {
          part.compute_plainly();
        }
      }
    });
  }};
}

}  // namespace

ir::prepared_routine matmul_on_host(const call_site& site, const kind::matmul& /*asked*/) {
  runtime::device& on = site.device;
  const libraries::product problem = product_at(site);
  switch (problem.type) {
    case float32: return prepare_for<float>(on, problem);
    case float64: return prepare_for<double>(on, problem);
    case uint32: return prepare_for<std::uint32_t>(on, problem);
    default: return prepare_for<std::uint64_t>(on, problem);
  }
}

}  // namespace lockstep::routines
