// Copies with slices added or left out.
#include <lockstep/array/joining.hpp>
#include <lockstep/array/scans.hpp>
#include <lockstep/array/searching.hpp>
#include <lockstep/array/sorting.hpp>

#include "numpy/shapes/tools.hpp"

namespace lockstep {
namespace {

using namespace arrays;

/// `values` as `count` slices that fit `a`.
array slices_like(const array& a, int axis, std::int64_t count, const array& values) {
  array slices = empty(with_extent(a, axis, count), a.dtype(), a.device());
  slices(ellipsis) = values;
  return slices;
}

}  // namespace

array insert(const array& a, std::int64_t position, const array& values, int axis) {
  axis = axis_of("insert", a, axis);
  if (position < -a.shape(axis) || position > a.shape(axis))
    fail<index_error>("insert", "position {} is outside axis {} of shape {}", position, axis, to_string(a.shape()));
  const int back = axis - a.ndim();
  const array slices = slices_like(a, axis, values.ndim() >= -back ? values.shape(back) : 1, values);
  return concatenate({slice_along_axis(a, {0, position}, axis), slices, slice_along_axis(a, {position, end}, axis)},
                     axis);
}

array insert(const array& a, const array& positions, const array& values, int axis) {
  axis = axis_of("insert", a, axis);
  if (positions.ndim() != 1)
    fail<value_error>("insert", "the positions must be a vector, not of shape {}", to_string(positions.shape()));
  if (positions.size() == 0) return copy(a);
  if (!ir::is_integer(positions.dtype()))
    fail<index_error>("insert", "the positions must be integers, not {}", to_string(positions.dtype()));
  const std::int64_t length = a.shape(axis), added = positions.size();
  array places = as_type(positions, int64);
  places = within("insert", where(places < 0, places + length, places), length + 1, index_mode::raise);
  places = places + argsort(argsort(places));
  const array is_old = ones(length + added, bool_, a.device());
  is_old(places) = false;
  const array sources = cumsum(is_old) - 1;
  sources(places) = arange(length, length + added, int64, a.device());
  return take(concatenate({a, slices_like(a, axis, added, values)}, axis), sources, axis);
}

array delete_(const array& a, const slice& part, int axis) {
  axis = axis_of("delete", a, axis);
  const std::int64_t length = a.shape(axis), count = slice_along_axis(a, part, axis).shape(axis);
  if (count == 0) return copy(a);
  if (part.step == 1) {
    const std::int64_t first = slice_along_axis(a, {0, part.start.value_or(0)}, axis).shape(axis);
    return concatenate({slice_along_axis(a, {0, first}, axis), slice_along_axis(a, {first + count, end}, axis)}, axis);
  }
  const array kept = ones(length, bool_, a.device());
  kept(part) = false;
  return compress(kept, a, axis);
}

array delete_(const array& a, const array& positions, int axis) {
  const std::int64_t length = a.shape(axis_of("delete", a, axis));
  if (positions.dtype() == bool_ && positions.shape() != shape{length})
    fail<value_error>("delete", "a mask of shape {} does not match the {} slices along axis {}",
                      to_string(positions.shape()), length, axis);
  const array kept = ones(length, bool_, a.device());
  if (positions.size() > 0) kept(positions) = false;
  return compress(kept, a, axis);
}

}  // namespace lockstep
