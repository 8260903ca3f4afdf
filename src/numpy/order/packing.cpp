#include <lockstep/array/packing.hpp>

#include "numpy/order/support.hpp"

namespace lockstep {
namespace {

using namespace arrays;

/// With zeros added to the axis, or its end cut off.
array with_length(const array& a, int axis, std::int64_t length) {
  if (length <= a.shape(axis)) return slice_along_axis(a, {0, length}, axis);
  return concatenate({a, zeros(with_extent(a, axis, length - a.shape(axis)), a.dtype(), a.device())}, axis);
}

array with_an_axis(const array& a, std::optional<int> axis) { return axis ? atleast_1d(a) : ravel(a); }

}  // namespace

array packbits(const array& a, std::optional<int> axis, bit_order first) {
  constexpr const char* call = "packbits";
  if (ir::is_inexact(a.dtype())) fail<type_error>(call, "it packs integers or booleans, not {}", to_string(a.dtype()));
  const array given = as_type(with_an_axis(a, axis), bool_);
  const int packed = axis_of(call, given, axis.value_or(0));
  const std::int64_t count = (given.shape(packed) + 7) / 8;
  const array bits = with_length(given, packed, 8 * count);
  array bytes = zeros(with_extent(bits, packed, count), uint8, a.device());
  for (int k = 0; k < 8; ++k)
    bytes = bytes | astype(slice_along_axis(bits, {k, end, 8}, packed), uint8) << (first == bit_order::big ? 7 - k : k);
  return bytes;
}

array unpackbits(const array& a, std::optional<int> axis, std::optional<std::int64_t> count, bit_order first) {
  constexpr const char* call = "unpackbits";
  if (a.dtype() != uint8) fail<type_error>(call, "it unpacks uint8, not {}", to_string(a.dtype()));
  const array bytes = with_an_axis(a, axis), numbers = arange(8, uint8, a.device());
  const int packed = axis_of(call, bytes, axis.value_or(0));
  const std::int64_t length = 8 * bytes.shape(packed), kept = !count ? length : *count < 0 ? length + *count : *count;
  if (kept < 0) fail<value_error>(call, "a count of {} leaves out more than all {} bits", *count, length);
  const array shifts = along(first == bit_order::big ? 7 - numbers : numbers, packed + 1, bytes.ndim() + 1);
  return with_length(reshape(expand_dims(bytes, packed + 1) >> shifts & 1, with_extent(bytes, packed, length)), packed,
                     kept);
}

}  // namespace lockstep
