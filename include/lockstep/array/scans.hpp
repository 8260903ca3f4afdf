// Running totals along an axis. They combine in Sklansky's order, so the bits are the same on every device, and the
// error of a sum grows with the logarithm of its length.
#pragma once

#include <lockstep/array/indexing.hpp>

namespace lockstep {

/// NumPy's `ufunc.accumulate`. Without a dtype, booleans and integers are summed and multiplied in 64 bits. The logical
/// operations are the bitwise ones with `bool_` as the dtype.
[[nodiscard]] array accumulate(combiner how, array a, int axis = 0, std::optional<dtype> type = {});
/// NumPy's `ufunc.reduceat`: the total from each of `starts` up to the next, or else the element there alone. Types are
/// as above, and a sum of floats is that of `scatter_add`. Waits for the number of terms.
[[nodiscard]] array reduceat(combiner how, const array& a, const array& starts, int axis = 0,
                             std::optional<dtype> type = {});

/// Without an axis, `a` counts as flat.
[[nodiscard]] array cumsum(array a, std::optional<int> axis = {}, std::optional<dtype> type = {});
[[nodiscard]] array cumprod(array a, std::optional<int> axis = {}, std::optional<dtype> type = {});
/// NaN counts as 0, or as 1.
[[nodiscard]] array nancumsum(array a, std::optional<int> axis = {}, std::optional<dtype> type = {});
[[nodiscard]] array nancumprod(array a, std::optional<int> axis = {}, std::optional<dtype> type = {});

/// The Array API's forms: only a vector needs no axis, and the result may start with the total of no elements.
[[nodiscard]] array cumulative_sum(array a, std::optional<int> axis = {}, std::optional<dtype> type = {},
                                   bool include_initial = false);
[[nodiscard]] array cumulative_prod(array a, std::optional<int> axis = {}, std::optional<dtype> type = {},
                                    bool include_initial = false);

/// Adds multiples of the period to phases, so that no step is larger than `discontinuity`: by default, half a period.
[[nodiscard]] array unwrap(const array& phases, std::optional<double> discontinuity = {}, int axis = -1,
                           scalar period = 6.283185307179586);

}  // namespace lockstep
