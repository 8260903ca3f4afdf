// Differences, derivatives and integrals of sampled values, and the cross product.
#pragma once

#include <lockstep/array/handle.hpp>

namespace lockstep {

/// Each element less the one before it, `times` over. Of booleans, whether they differ. `prepend` and `append` are
/// first joined to the ends of the axis; a single number is broadcast.
[[nodiscard]] array diff(array a, int times = 1, int axis = -1, const std::optional<array>& prepend = {},
                         const std::optional<array>& append = {});
/// The differences of the flat array, with `to_begin` and `to_end` joined to them.
[[nodiscard]] array ediff1d(const array& a, const std::optional<array>& to_end = {},
                            const std::optional<array>& to_begin = {});

/// The derivative along one axis, by central differences, and at the ends by one-sided ones of order 1 or 2.
/// `spacing` is the distance between samples, or a vector of their coordinates.
[[nodiscard]] array gradient(const array& a, int axis, operand spacing = 1.0, int edge_order = 1);

/// The integral by the trapezoidal rule, over the coordinates `x` or else in steps of `dx`.
[[nodiscard]] array trapezoid(const array& y, const std::optional<array>& x = {}, operand dx = 1.0, int axis = -1);

/// Of vectors along `axis`. One of length 2 has a third component of 0; of two such, only that component is returned.
[[nodiscard]] array cross(const array& a, const array& b, int axis = -1);

}  // namespace lockstep
