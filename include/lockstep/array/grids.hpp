// Coordinates, and the indices of grids.
#pragma once

#include <lockstep/array/indexing.hpp>

namespace lockstep {

/// With `xy`, the first vector runs along columns and the second along rows; with `ij`, vector k runs along axis k.
enum class grid_order : std::uint8_t { xy, ij };

/// A coordinate array for each vector. Sparse ones have extent 1 along the other axes. A grid costs no memory where
/// it is only a temporary.
[[nodiscard]] std::vector<array> meshgrid(const std::vector<array>& vectors, grid_order order = grid_order::xy,
                                          bool sparse = false);
/// Element [k, i0, i1, ...] is ik.
[[nodiscard]] array indices(const shape& extents, dtype type = int64, device on = default_device());

/// `count` evenly spaced values between each pair of ends, along a new first axis.
[[nodiscard]] array linspace(const array& start, const array& stop, std::int64_t count, bool endpoint = true);
/// From base^start to base^stop.
[[nodiscard]] array logspace(double start, double stop, std::int64_t count, double base = 10, dtype type = float64,
                             bool endpoint = true, device on = default_device());
/// From `start` to `stop`, both exact, by a constant factor.
[[nodiscard]] array geomspace(double start, double stop, std::int64_t count, dtype type = float64, bool endpoint = true,
                              device on = default_device());
/// The same between each pair of ends, which may be complex, along a new first axis.
[[nodiscard]] array geomspace(const array& start, const array& stop, std::int64_t count, bool endpoint = true);

/// Between flat positions in C order and an index for each axis. One that is out of range throws `value_error` when
/// the result is read. `modes` has one entry for each axis, or one for all.
[[nodiscard]] std::vector<array> unravel_index(const array& positions, const shape& extents);
[[nodiscard]] array ravel_multi_index(const std::vector<array>& index, const shape& extents,
                                      const std::vector<index_mode>& modes = {index_mode::raise});

}  // namespace lockstep
