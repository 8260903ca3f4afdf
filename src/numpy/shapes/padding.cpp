#include <lockstep/array/joining.hpp>
#include <lockstep/array/padding.hpp>
#include <lockstep/array/quantiles.hpp>

#include "numpy/elementwise.hpp"
#include "numpy/shapes/tools.hpp"
#include "trace/axis_order.hpp"
#include "trace/primitives.hpp"
#include "trace/promotion.hpp"
#include "trace/recorder.hpp"

#include <algorithm>

namespace lockstep {
namespace {

using namespace arrays;
using widths_of_axis = both_ends<std::int64_t>;

/// Nothing for a mode whose border holds other values than the array's. A constant is laid over the edge's.
std::optional<ir::boundary> boundary_for(pad_mode mode) {
  switch (mode) {
    case pad_mode::constant:
    case pad_mode::edge: return ir::boundary::edge;
    case pad_mode::reflect: return ir::boundary::reflect;
    case pad_mode::symmetric: return ir::boundary::symmetric;
    case pad_mode::wrap: return ir::boundary::wrap;
    default: return std::nullopt;
  }
}

bool is_statistic(pad_mode mode) {
  return mode == pad_mode::minimum || mode == pad_mode::maximum || mode == pad_mode::mean || mode == pad_mode::median;
}

std::int64_t period_of(ir::boundary rule, std::int64_t length) {
  switch (rule) {
    case ir::boundary::reflect: return 2 * (length - 1);
    case ir::boundary::symmetric: return 2 * length;
    case ir::boundary::wrap: return length;
    default: return 0;
  }
}

/// As `where`, but a number takes this type whatever its kind. A float is truncated to an integer, and out of range it
/// is an error.
array where_as(dtype type, const operand& condition, const operand& if_true, const operand& if_false) {
  const recording lock;
  return apply_as("pad", ir::op::where, std::array{&condition, &if_true, &if_false}, type, type);
}

array extended(const array& a, const std::vector<widths_of_axis>& widths, ir::boundary rule, const shape& extents) {
  std::vector<axis_shift> shifts;
  for (int axis = 0; axis < a.ndim(); ++axis) {
    const std::int64_t length = a.shape(axis), widest = std::max(widths[axis].before, widths[axis].after);
    if (widest > 0 && length > 1)
      shifts.push_back({axis, widths[axis].before, widest < length ? 0 : period_of(rule, length)});
  }
  return shifts.empty() ? copy(broadcast_to(a, extents)) : shifted("pad", a, shifts, rule, extents);
}

/// The axes of all arguments are permuted by `order`. In a corner, the constant of the user's last axis wins.
array pad_by_shifting(const array& a, const std::vector<widths_of_axis>& widths, pad_mode mode,
                      const std::vector<both_ends<scalar>>& values, const shape& extents, const axis_order& order) {
  array result =
      a.size() > 0 ? extended(a, widths, boundary_for(mode).value(), extents) : zeros(extents, a.dtype(), a.device());
  for (int given = 0; given < a.ndim() && mode == pad_mode::constant; ++given) {
    const int axis = order.position_of(given);
    if (extents[axis] == a.shape(axis)) continue;
    const array at = positions_along(a, axis, extents[axis]);
    result = where_as(a.dtype(), at < widths[axis].before, values[axis].before, std::move(result));
    result = where_as(a.dtype(), at < widths[axis].before + a.shape(axis), std::move(result), values[axis].after);
  }
  return result;
}

array statistic_of(const array& a, int axis, pad_mode mode) {
  switch (mode) {
    case pad_mode::minimum: return min(a, axis, keepdims);
    case pad_mode::maximum: return max(a, axis, keepdims);
    case pad_mode::median: return median(a, axis, keepdims);
    default: return mean(a, axis, keepdims);
  }
}

/// The border before the start of an axis, for a ramp or a statistic.
array border(const array& a, int axis, std::int64_t width, pad_mode mode, const scalar& value) {
  const shape extents = with_extent(a, axis, width);
  if (mode == pad_mode::linear_ramp) {
    const array edge = slice_along_axis(a, {0, 1}, axis);
    const dtype type = inexact_type(a.dtype());
    const array steps = along(arange(width, ir::part_type(type), a.device()), axis, a.ndim());
    array ramp = steps * ((astype(edge, type) - value) / std::max<std::int64_t>(width, 1)) + value;
    return full(extents, ir::is_integer(a.dtype()) ? floor(std::move(ramp)) : std::move(ramp), a.dtype(), a.device());
  }
  const double count = real_of(value);
  if (!(count >= 0)) fail<value_error>("pad", "a statistic cannot be of {} elements", count);
  const auto length = static_cast<std::int64_t>(std::min(count, static_cast<double>(a.shape(axis))));
  const array nearest = slice_along_axis(a, {0, length}, axis);
  array statistic = statistic_of(nearest, axis, mode);
  if (ir::is_integer(a.dtype()) && ir::is_float(statistic.dtype())) statistic = rint(std::move(statistic));
  return broadcast_to(as_type(std::move(statistic), a.dtype()), extents);
}

/// Mirrors through the edge, in rounds where a border is longer than the array.
array pad_oddly(array a, int axis, widths_of_axis left, pad_mode mode) {
  const std::int64_t skipped = mode == pad_mode::reflect_odd ? 1 : 0, period = a.shape(axis) - skipped;
  while (left.before + left.after > 0) {
    const std::int64_t most = (a.shape(axis) - skipped) / period * period;
    const auto mirrored = [&](const array& from, std::int64_t& width) {
      const std::int64_t count = std::min(width, most);
      width -= count;
      return as_type(
          2 * slice_along_axis(from, {0, 1}, axis) - slice_along_axis(from, {skipped, skipped + count}, axis),
          from.dtype());
    };
    a = concatenate({flip(mirrored(a, left.before), axis), a, mirrored(flip(a, axis), left.after)}, axis);
  }
  return a;
}

/// The shifts of a `roll`, by axis of the array as `order` permutes it, each the shorter way round. An axis that the
/// user has named stays a shift even by 0, so that a new amount is the same kernel.
std::vector<axis_shift> shifts_of_roll(const ir::layout* layout, const shape& amounts, const shape& listed,
                                       const axis_order& order) {
  if (amounts.size() != listed.size() && amounts.size() != 1 && listed.size() != 1)
    fail<value_error>("roll", "{} shifts do not pair up with {} axes", amounts.size(), listed.size());
  std::vector<axis_shift> shifts;
  for (std::size_t k = 0; k < (amounts.size() == 1 ? listed.size() : amounts.size()); ++k) {
    const int axis = checked_axis("roll", listed[listed.size() == 1 ? 0 : k], layout);
    const std::int64_t length = layout->shape[axis];
    if (length == 1 || layout->size == 0) continue;
    const int position = order.position_of(axis);
    auto place = std::ranges::lower_bound(shifts, position, {}, &axis_shift::axis);
    if (place == shifts.end() || place->axis != position) place = shifts.insert(place, {position, 0});
    const std::int64_t ahead = (place->amount + amounts[amounts.size() == 1 ? 0 : k] % length + 2 * length) % length;
    place->amount = 2 * ahead > length ? ahead - length : ahead;
  }
  return shifts;
}

template <class T>
std::vector<T> for_each_axis(const array& a, const std::vector<T>& given, const char* what) {
  if (given.size() == 1) return std::vector<T>(a.ndim(), given[0]);
  if (std::ssize(given) != a.ndim())
    fail<value_error>("pad", "{} pairs of {} do not fit an array of shape {}; give one for each axis, or one for all",
                      given.size(), what, to_string(a.shape()));
  return given;
}

}  // namespace

array roll(const array& a, const shape& shifts, const axes& along) {
  if (is_all(along)) return a.ndim() == 1 ? roll(a, shifts, 0) : reshape(roll(ravel(a), shifts, 0), a.shape());
  const recording lock;
  const ir::layout* const layout = state_of("roll", a).view.layout;
  const axis_order order = axis_order::of_model(layout);
  const std::vector<axis_shift> moves = shifts_of_roll(layout, shifts, *detail::access::state(along), order);
  const array stored = order.permuted(a);
  return order.restored(
      moves.empty() ? copy(stored) : shifted("roll", stored, moves, ir::boundary::wrap, order.permuted(layout)->shape));
}

array pad(const array& a, const std::vector<widths_of_axis>& given_widths, pad_mode mode,
          const std::vector<both_ends<scalar>>& given_values) {
  const std::vector<widths_of_axis> widths = for_each_axis(a, given_widths, "widths");
  const both_ends<scalar> usual{is_statistic(mode) ? INT64_MAX : 0};
  const auto values = for_each_axis(a, given_values.empty() ? std::vector{usual} : given_values, "values");
  std::vector<std::int64_t> extents = extents_of(a);
  for (int axis = 0; axis < a.ndim(); ++axis) {
    const auto [before, after] = widths[axis];
    if (std::min(before, after) < 0 || std::max(before, after) >= std::int64_t{1} << ir::max_size_bits)
      fail<value_error>("pad", "axis {} cannot get borders of {} and {} elements", axis, before, after);
    if (extents[axis] == 0 && before + after > 0 && mode != pad_mode::constant)
      fail<value_error>("pad", "axis {} is empty, so only a constant can extend it", axis);
    extents[axis] += before + after;
  }
  // As in NumPy, only Fortran's order is kept.
  const bool is_fortran = !is_contiguous(a) && is_contiguous(a, storage_order::fortran);
  const axis_order order = is_fortran ? axis_order::fortran(a.ndim()) : axis_order{};
  if (boundary_for(mode) || a.size() == 0)
    return order.restored(pad_by_shifting(order.permuted(a), order.permuted(widths), mode, order.permuted(values),
                                          order.permuted(extents), order));

  array result = copy(a);
  for (int axis = 0; axis < a.ndim(); ++axis) {
    const auto [before, after] = widths[axis];
    if (before + after == 0) continue;
    if (mode == pad_mode::linear_ramp || is_statistic(mode)) {
      result = concatenate({border(result, axis, before, mode, values[axis].before), result,
                            flip(border(flip(result, axis), axis, after, mode, values[axis].after), axis)},
                           axis);
    } else {
      result = a.shape(axis) == 1 ? repeat(result, extents[axis], axis) : pad_oddly(result, axis, widths[axis], mode);
    }
  }
  return is_fortran ? asfortranarray(result) : dense(std::move(result));
}

array pad(const array& a, std::int64_t width, pad_mode mode, std::optional<scalar> value) {
  std::vector<both_ends<scalar>> values;
  if (value) values.emplace_back(*value);
  return pad(a, std::vector{widths_of_axis{width}}, mode, values);
}

}  // namespace lockstep
