// Lays the elements of arrays on the cells of a grid.
#pragma once

#include "ir/layout.hpp"

#include <array>
#include <compare>
#include <optional>
#include <string_view>
#include <vector>

namespace lockstep::compiler::stencil {

/// A grid has planes, rows and columns. One of two dimensions has a single row, and one of one a single plane too.
inline constexpr int z_axis = 0, y_axis = 1, x_axis = 2, grid_rank = 3;
using point = std::array<std::int64_t, grid_rank>;

/// The widest step of a slice that a stencil can take.
inline constexpr int widest_step = 16;

/// The cells from `low` up to, but without, `high`, in steps of `step`. Where that is over 1, the box has several
/// cells, and `high` comes just after the last.
struct box {
  point low{}, high{};
  point step{1, 1, 1};

  [[nodiscard]] std::int64_t extent(int axis) const { return high[axis] - low[axis]; }
  [[nodiscard]] std::int64_t count(int axis) const { return (extent(axis) + step[axis] - 1) / step[axis]; }
  /// With the cells that its steps pass over.
  [[nodiscard]] box filled() const { return {low, high}; }
  [[nodiscard]] bool is_filled() const { return step == point{1, 1, 1}; }
  /// Of the filled box.
  [[nodiscard]] std::int64_t size() const;
  [[nodiscard]] bool has(int axis, std::int64_t at) const {
    return at >= low[axis] && at < high[axis] && (step[axis] == 1 || (at - low[axis]) % step[axis] == 0);
  }
  /// Gives it so many cells along an axis.
  void set(int axis, std::int64_t first, std::int64_t cells, std::int64_t apart);
  [[nodiscard]] bool contains(const box& other) const { return other.within(*this) == other; }
  [[nodiscard]] box within(const box& other) const;
  /// Whether it spans more than half of each axis of `grid`.
  [[nodiscard]] bool fills_most_of(const box& grid) const;
  friend auto operator<=>(const box&, const box&) = default;
};

/// Thrown by the search for a stencil, and caught at its entrance.
struct obstacle {
  std::string_view why;
};

inline constexpr std::string_view too_large = "its body is too large for one kernel";

/// The axes of a shape that have more than one element.
[[nodiscard]] std::vector<int> long_axes(const ir::layout* shape);

/// Which element of a value, counted in C order, each cell of a box takes.
struct reading {
  box cells;
  std::int64_t first = 0;  ///< at the lowest cell
  point strides{};         ///< from one cell of the box to the next; 0 where it is one cell thick

  /// A cell between the box's own takes the element of the last multiple of the step, as if the box began at one.
  [[nodiscard]] std::int64_t at(const point& cell) const;
  /// The same with the elements in between, in the cells in between, if there is one for each.
  [[nodiscard]] reading filled() const;
  /// Whether the same rule, carried on to the cells of `other`, gives their elements.
  [[nodiscard]] bool extends_to(const reading& other) const;
  friend auto operator<=>(const reading&, const reading&) = default;
};

/// The same, axis by axis of the value's shape.
struct position {
  struct index {
    int along = -1;       ///< the axis of the grid along which it counts up, if any
    std::int64_t first;   ///< at the lowest cell
    std::int64_t by = 1;  ///< from one cell of the box to the next
  };

  box cells;
  std::vector<index> indices;

  /// For a part of the box.
  [[nodiscard]] position within(const box& part) const;
  /// What a view of that shape reads at these positions.
  [[nodiscard]] reading through(const ir::view& view) const;
};

/// Throws an `obstacle` unless the reading is a forward slice of `shape`.
[[nodiscard]] position locate(const reading& read, const ir::layout* shape);

/// A view as a box of the value that it views.
struct slab {
  std::vector<std::int64_t> starts, extents, steps;  ///< for each axis of the value
  std::vector<int> axes;  ///< for each axis of the view: the value's, or -1 if it has one element

  [[nodiscard]] std::int64_t last(int axis) const { return starts[axis] + (extents[axis] - 1) * steps[axis]; }
};

/// Nothing unless the view is one.
[[nodiscard]] std::optional<slab> find_slab(const ir::view& view, const ir::layout* shape);
/// Throws an `obstacle` unless the view is one.
[[nodiscard]] slab slab_of(const ir::view& view, const ir::layout* shape);

}  // namespace lockstep::compiler::stencil
