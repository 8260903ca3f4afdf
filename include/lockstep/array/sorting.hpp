// Sorting. Every sort is stable. The two zeros are equal, and NaN comes last in either direction.
#pragma once

#include <lockstep/array/handle.hpp>

namespace lockstep {

enum class sort_order : std::uint8_t { ascending, descending };

[[nodiscard]] array sort(array a, int axis = -1, sort_order direction = sort_order::ascending);
/// The positions along the axis of the elements in sorted order.
[[nodiscard]] array argsort(array a, int axis = -1, sort_order direction = sort_order::ascending);
/// The positions that sort by the last of `keys`, then by the one before, and so on.
[[nodiscard]] array lexsort(const std::vector<array>& keys, int axis = -1);
/// Along the last axis, as complex numbers.
[[nodiscard]] array sort_complex(array a);

/// The element at each position in `kth` is the one that a sort puts there. These cost as much as a sort.
[[nodiscard]] array partition(array a, const std::vector<std::int64_t>& kth, int axis = -1);
[[nodiscard]] array argpartition(array a, const std::vector<std::int64_t>& kth, int axis = -1);

}  // namespace lockstep
