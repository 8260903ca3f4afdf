// Arrays as sets. They count as flat, and results are sorted. All but `isin` wait for the size of their result.
#pragma once

#include <lockstep/array/handle.hpp>

namespace lockstep {

/// What is dropped before the next flush is never computed.
struct unique_result {
  array values;
  array indices;          ///< of each value's first occurrence
  array inverse_indices;  ///< of each element's value
  array counts;
};

struct unique_counts_result {
  array values, counts;
};

struct intersection {
  array values, first_indices, second_indices;  ///< the first occurrences in the two arrays
};

/// With `equal_nan`, all NaNs are one value.
[[nodiscard]] array unique(array a, bool equal_nan = true);
[[nodiscard]] unique_counts_result unique_counts(array a, bool equal_nan = false);
[[nodiscard]] unique_result unique_all(const array& a, bool equal_nan = false);
/// Of the slices along an axis, such as the rows of a matrix. No slice with a NaN equals another.
[[nodiscard]] unique_result unique_slices(const array& a, int axis);

/// Whether each element of `a` is in `set`.
[[nodiscard]] array isin(const array& a, array set);

[[nodiscard]] array intersect1d(array a, array b);
[[nodiscard]] intersection intersect1d_with_indices(const array& a, const array& b);
[[nodiscard]] array union1d(const array& a, const array& b);
/// With `assume_unique`, `a` is neither sorted nor rid of repeats.
[[nodiscard]] array setdiff1d(array a, array b, bool assume_unique = false);
[[nodiscard]] array setxor1d(array a, array b);

}  // namespace lockstep
