// `roll` and `pad`: a view of an array that is displaced along some axes, with a rule for what lies past its ends.
//
// A shift's `shifted_axes` has the extent and stride of those axes. Operand 0 views the array with each of them held
// at its first element, and operand 1 + k has each element's position along shifted axis k. A position lies outside its
// axis by less than the extent, unless the boundary is `edge`. A shift is elementwise, so views of it fuse.
#pragma once

#include "ir/graph/graph.hpp"

#include <optional>

namespace lockstep::ir {

/// A stencil can take a shift by at most this many elements.
inline constexpr int widest_radius = 8;

/// Where a position falls within its axis.
[[nodiscard]] std::int64_t apply_boundary(boundary rule, std::int64_t position, std::int64_t extent);
[[nodiscard]] value apply_boundary(boundary rule, value position, value extent);

/// Replaces positions along shifted axis `k` by the offsets of the elements that they read.
void positions_to_offsets(const attributes& shift, int k, std::span<std::int64_t> positions);

struct shift_layouts {
  const layout* origins;  ///< of operand 0
  const layout* shifted_axes;
};

/// For a shift along `axes` of a view with the layout `array`, whose result has this shape.
[[nodiscard]] shift_layouts layouts_for_shift(const layout* array, std::span<const int> axes, const layout* shape);

/// A shift whose positions count up along one axis each: element i of the result is element i - `amounts` of `array`.
struct translation {
  view array;
  std::vector<std::int64_t> amounts;  ///< for each axis
  std::vector<int> axes;              ///< the shifted ones
};

/// Nothing for any other node, and for a shift whose amounts change within a loop.
[[nodiscard]] std::optional<translation> translation_of(const graph& within, int id);

}  // namespace lockstep::ir
