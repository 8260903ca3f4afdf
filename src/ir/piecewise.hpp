// Views whose strides change along an axis, as those of a rolled or padded array do.
#pragma once

#include "ir/layout.hpp"

#include <compare>

namespace lockstep::ir {

/// The numbers `first`, `first + step`, ... for `length` coordinates in a row.
struct piece {
  std::int64_t length = 0, first = 0, step = 0;

  [[nodiscard]] std::int64_t last() const { return first + (length - 1) * step; }
  friend auto operator<=>(const piece&, const piece&) = default;
};

/// A function of the coordinates 0, 1, 2, ... along one axis.
using piecewise = std::vector<piece>;

/// What is left of its piece from this coordinate on.
[[nodiscard]] inline piece rest_of_piece(const piecewise& function, std::int64_t coordinate) {
  const piece* found = function.data();
  for (; coordinate >= found->length; ++found) coordinate -= found->length;
  return {found->length - coordinate, found->first + coordinate * found->step, found->step};
}

[[nodiscard]] std::int64_t length_of(const piecewise& function);
[[nodiscard]] const piece& longest_piece(const piecewise& function);

/// Skips an empty piece, and lengthens the last one if the new one carries it on.
void append(piecewise& function, piece next);

/// The sum of the two, as a function of the position in C order along both axes, unless that takes more pieces.
[[nodiscard]] std::optional<piecewise> join_axes(const piecewise& outer, const piecewise& inner);

/// Element (i, j, ...) is element (`maps[0](i)`, `maps[1](j)`, ...) of `view`. An empty map leaves its coordinate as it
/// is, and a plain view has no maps at all.
struct piecewise_view {
  ir::view view{};
  std::vector<piecewise> maps{};

  [[nodiscard]] bool is_plain() const { return maps.empty(); }
  [[nodiscard]] bool is_whole(const layout* value) const { return is_plain() && view.is_whole(value); }
  /// The offset from the view's own, as a function of one coordinate.
  [[nodiscard]] piecewise offsets_along(int axis) const;
  friend bool operator==(const piecewise_view&, const piecewise_view&) = default;
};

/// The simplest form of the view with these axes and one map for each. It spans only what the maps reach, and has a map
/// only where strides will not do.
[[nodiscard]] piecewise_view make_piecewise_view(axis_list axes, std::int64_t offset, int moved_by,
                                                 std::vector<piecewise> maps);

/// As for plain views. It also fails where `outer` mixes a mapped axis with another, or the pieces become many.
[[nodiscard]] std::optional<piecewise_view> compose(const piecewise_view& outer, const piecewise_view& inner);

}  // namespace lockstep::ir
