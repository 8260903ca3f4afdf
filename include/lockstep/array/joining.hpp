// Arrays put together, which makes new elements of their common type, and taken apart, which makes views.
#pragma once

#include <lockstep/array/handle.hpp>

namespace lockstep {

/// With `std::nullopt` for the axis, each part counts as flat.
[[nodiscard]] array concatenate(const std::vector<array>& parts, std::optional<int> axis = 0);
/// Along a new axis.
[[nodiscard]] array stack(const std::vector<array>& parts, int axis = 0);
[[nodiscard]] array vstack(std::vector<array> parts);
[[nodiscard]] array hstack(std::vector<array> parts);
[[nodiscard]] array dstack(std::vector<array> parts);
[[nodiscard]] array column_stack(std::vector<array> parts);
/// Without an axis, both count as flat.
[[nodiscard]] array append(const array& a, const array& values, std::optional<int> axis = {});

/// A copy with `values`, converted to the type of `a`, as new slices before that position of the axis.
[[nodiscard]] array insert(const array& a, std::int64_t position, const array& values, int axis = 0);
/// A copy with one slice of `values` before each of the positions.
[[nodiscard]] array insert(const array& a, const array& positions, const array& values, int axis = 0);
/// NumPy's `delete`, a name that C++ has taken: a copy without these slices. Positions, or a mask, wait for a count.
[[nodiscard]] array delete_(const array& a, const slice& part, int axis = 0);
[[nodiscard]] array delete_(const array& a, const array& positions, int axis = 0);

[[nodiscard]] std::vector<array> unstack(const array& a, int axis = 0);
/// Into equal parts.
[[nodiscard]] std::vector<array> split(const array& a, std::int64_t parts, int axis = 0);
/// Into parts whose lengths differ by at most 1, the longer ones first.
[[nodiscard]] std::vector<array> array_split(const array& a, std::int64_t parts, int axis = 0);
/// Before each of the positions: NumPy's `split` with a list.
[[nodiscard]] std::vector<array> split_at(const array& a, const std::vector<std::int64_t>& positions, int axis = 0);

/// The whole array, so many times along each of the last axes.
[[nodiscard]] array tile(const array& a, const shape& times);
/// Each element so many times. Without an axis, `a` counts as flat.
[[nodiscard]] array repeat(const array& a, std::int64_t times, std::optional<int> axis = {});
/// The elements in C order, over and over until they fill the shape.
[[nodiscard]] array resize(const array& a, const shape& extents);

}  // namespace lockstep
