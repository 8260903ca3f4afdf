// Small helpers for functions that work along axes. `call` is the public name for messages, without "ls::".
#pragma once

#include <lockstep/array/creation.hpp>
#include <lockstep/array/elementwise.hpp>
#include <lockstep/array/indexing.hpp>
#include <lockstep/array/views.hpp>

#include "trace/checks.hpp"

namespace lockstep::arrays {

/// From 0, also for an axis that counts from the last.
[[nodiscard]] int axis_of(const char* call, const array& a, std::int64_t axis);
/// The same for a list without repeats, among `rank` axes.
[[nodiscard]] std::vector<int> axes_among(const char* call, int rank, const axes& list);
[[nodiscard]] inline bool is_all(const axes& list) { return !detail::access::state(list); }

/// The shape without its last `dropped` axes, and then with `added`.
[[nodiscard]] std::vector<std::int64_t> extents_of(const array& a, int dropped = 0,
                                                   const std::vector<std::int64_t>& added = {});
[[nodiscard]] shape with_extent(const array& a, int axis, std::int64_t extent);

/// A vector as a view that broadcasts along one axis of `rank`.
[[nodiscard]] array along(const array& vector, int axis, int rank);
/// 0, 1, 2, ... along an axis of `a`, in a type that holds any offset in its storage, and twice `count`.
[[nodiscard]] array positions_along(const array& a, int axis, std::int64_t count);

/// Integers as int64 in [0, count). With `raise`, reading what is made of them throws `value_error` if one is not.
[[nodiscard]] array within(const char* call, const array& index, std::int64_t count, index_mode mode);

/// Whether no two indices lead to one element. It errs towards false, for strides that interleave.
[[nodiscard]] bool is_one_to_one(const ir::layout* layout);

/// A view of the same elements that refuses writes.
[[nodiscard]] array read_only(const array& a);
/// `a` itself if it has this type.
[[nodiscard]] inline array as_type(array a, dtype type) {
  return a.dtype() == type ? std::move(a) : astype(std::move(a), type);
}
/// The type itself, or float64 for booleans and integers.
[[nodiscard]] constexpr dtype inexact_type(dtype type) { return ir::is_inexact(type) ? type : float64; }
[[nodiscard]] inline array as_inexact(array a) {
  const dtype type = inexact_type(a.dtype());
  return as_type(std::move(a), type);
}
/// The square of the absolute value, without its root.
[[nodiscard]] array squared_magnitude(const array& a);
/// The exact value of a boolean or an integer.
[[nodiscard]] __int128_t integer_of(const scalar& number);
/// An array of this type; a number goes to the device `on`.
[[nodiscard]] array as_array(const operand& value, dtype type, device on);

}  // namespace lockstep::arrays
