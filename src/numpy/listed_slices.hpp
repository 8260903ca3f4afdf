// A subscript that the host knows, along a short axis, as in `f[:, :, [0, 3, 4, 1, 2]]`. It is read and written slice
// by slice, so passes can see which component goes where. All of it needs the recorder's lock.
#pragma once

#include "numpy/subscripts.hpp"

#include <optional>

namespace lockstep::arrays {

struct listed_slices {
  array whole;  ///< with the listed axis where the result has it
  int axis;
  std::vector<std::int64_t> indices;  ///< each within the axis, though it may count from the end

  /// A new array, in C order.
  [[nodiscard]] array read() const;
  /// Of a repeated index, the last one counts.
  void write(const char* call, const operand& value) const;
};

/// A view of `state` with the axes that the only array among the subscripts takes moved to where NumPy's result has
/// them, and the first of those.
[[nodiscard]] std::pair<array, int> in_order_of_result(array_state& state, const subscripted& found);

/// The indices, if the only array among the subscripts is a known list that stays within a short axis.
[[nodiscard]] std::optional<std::vector<std::int64_t>> listed_indices(const subscripted& found);

/// Nothing unless there are such indices, and the slices are large enough to be worth an operation each.
[[nodiscard]] std::optional<listed_slices> slices_of(array_state& state, const subscripted& found);

}  // namespace lockstep::arrays
