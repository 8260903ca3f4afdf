// Finding and selecting elements. A function whose result has a size that depends on the data waits for that size.
#pragma once

#include <lockstep/array/reductions.hpp>

namespace lockstep {

/// The positions, in C order, of the elements that are not zero.
[[nodiscard]] array flatnonzero(array a);
/// Their indices: one array for each axis.
[[nodiscard]] std::vector<array> nonzero(array a);
/// Their indices: one row for each element.
[[nodiscard]] array argwhere(array a);
[[nodiscard]] array count_nonzero(array a, const axes& over = {}, bool keep = false);

/// The elements of `a` where `condition` is not zero. Both count as flat.
[[nodiscard]] array extract(array condition, array a);
/// The slices along an axis for which the vector `condition` is not zero. Without an axis, `a` counts as flat.
[[nodiscard]] array compress(array condition, array a, std::optional<int> axis = {});
/// Writes `values`, one after another and repeated as needed, to where `mask` is not zero. Does not wait.
void place(const array& a, const array& mask, const array& values);

/// Each slice along the axis, as often as its count says. Without an axis, `a` counts as flat.
[[nodiscard]] array repeat(const array& a, const array& counts, std::optional<int> axis = {});

/// Which ends `trim_zeros` trims.
enum class trimmed : std::uint8_t { front, back, both };
/// A view without the leading and trailing slices that are all zero.
[[nodiscard]] array trim_zeros(const array& a, trimmed ends = trimmed::both, const axes& over = {});

/// Where a value goes among elements that equal it.
enum class side : std::uint8_t { left, right };
/// Where each of `values` would be inserted in the sorted vector, or in the vector that the positions `sorter` sort.
[[nodiscard]] array searchsorted(array sorted, operand values, side among_equals = side::left,
                                 const std::optional<array>& sorter = {});
/// The number of each value's bin. `edges` rise or fall, and a bin holds its upper edge if `right`, else its lower.
[[nodiscard]] array digitize(const array& a, const array& edges, bool right = false);

/// At `x`, the straight lines through the points (`xp`, `fp`), with `xp` rising. Outside them it is `left` or `right`:
/// by default, the nearest of `fp`. With a period, `x` and `xp` are angles.
[[nodiscard]] array interp(array x, array xp, array fp, const std::optional<array>& left = {},
                           const std::optional<array>& right = {}, std::optional<double> period = {});

}  // namespace lockstep
