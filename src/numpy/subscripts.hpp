// NumPy's rules for what stands between brackets. All of it needs the recorder's lock.
#pragma once

#include "trace/state.hpp"

namespace lockstep::arrays {

inline constexpr const char* indexing = "array::operator()";

/// A subscript that is an array, and the axes that it takes.
struct array_subscript {
  const array* given;
  int axis;      ///< the first of them, in the array that is indexed
  int position;  ///< the same, in the view
  int count;     ///< 1, or a mask's rank
};

struct subscripted {
  ir::view view;  ///< with all of each axis that an array takes
  std::vector<array_subscript> arrays;
  /// Whether the arrays and integers stand side by side. If not, the axes of the indices come first in the result.
  bool adjacent = true;
};

[[nodiscard]] subscripted apply_subscripts(array_state& whole, std::span<const subscript> subscripts);

[[nodiscard]] std::string out_of_range(__int128_t index, int axis, const shape& extents);

}  // namespace lockstep::arrays
