#include <lockstep/array/joining.hpp>

#include "numpy/shapes/kept_values.hpp"
#include "numpy/shapes/tools.hpp"
#include "trace/axis_order.hpp"

#include <algorithm>

namespace lockstep {
namespace {

using namespace arrays;

const array& first_of(const char* call, const std::vector<array>& parts) {
  if (parts.empty()) fail<value_error>(call, "it needs at least one array");
  return parts[0];
}

array joined(const char* call, const std::vector<array>& parts, int given_axis) {
  const array& first = first_of(call, parts);
  require_rank(call, first, 1);
  const int axis = axis_of(call, first, given_axis);
  const shape others = with_extent(first, axis, 0);
  dtype type = first.dtype();
  std::int64_t length = 0;
  std::vector<const ir::layout*> layouts;
  for (const array& each : parts) {
    require_same_device(call, *state_of(call, first).device, *state_of(call, each).device);
    if (each.ndim() != first.ndim() || with_extent(each, axis, 0) != others)
      fail<value_error>(call, "shapes {} and {} cannot be joined along axis {}; all their other extents must be equal",
                        to_string(first.shape()), to_string(each.shape()), axis);
    type = promote_types(type, each.dtype());
    layouts.push_back(state_of(call, each).view.layout);
    if (__builtin_add_overflow(length, each.shape(axis), &length)) length = INT64_MAX;
  }
  std::vector<std::int64_t> extents = extents_of(first);
  extents[axis] = length;
  const axis_order order = axis_order::of_parts(layouts);
  array whole = order.restored(empty(order.permuted(extents), type, first.device()));
  std::int64_t start = 0;
  for (const array& each : merge_kept_values(call, parts, axis)) {
    slice_along_axis(whole, {start, start + each.shape(axis)}, axis)(ellipsis) = each;
    start += each.shape(axis);
  }
  return whole;
}

template <class Change>
std::vector<array> each_of(std::vector<array> parts, Change change) {
  for (array& each : parts) each = change(each);
  return parts;
}

std::int64_t times_extent(const char* call, std::int64_t times, std::int64_t extent) {
  if (times < 0) fail<value_error>(call, "it cannot repeat {} times; counts must be 0 or more", times);
  if (times > 0 && !ir::grow_size(times, extent))
    fail<value_error>(call, "the result would have more than 2^{} elements; check the counts for an overflow",
                      ir::max_size_bits);
  return extent == 0 ? 0 : times;
}

/// A copy of the view that these extents and strides make, under the shape `result`.
array spread(const array& a, const std::vector<ir::axis>& axes, const shape& result) {
  if (std::ranges::count(result, 0) > 0) return empty(result, a.dtype(), a.device());
  std::vector<std::int64_t> extents, strides;
  for (const ir::axis each : axes) {
    if (each.extent == 1) continue;
    extents.push_back(each.extent);
    strides.push_back(each.stride);
  }
  return reshape(copy(as_strided(a, extents, strides)), result);
}

}  // namespace

array concatenate(const std::vector<array>& parts, std::optional<int> axis) {
  return axis ? joined("concatenate", parts, *axis)
              : joined("concatenate", each_of(parts, [](const array& each) { return ravel(each); }), 0);
}

array stack(const std::vector<array>& parts, int axis) {
  const shape extents = first_of("stack", parts).shape();
  const int added = axes_among("stack", parts[0].ndim() + 1, axis)[0];
  const auto widen = [&](const array& each) {
    if (each.shape() != extents)
      fail<value_error>("stack", "shapes {} and {} differ; ls::concatenate joins along an axis that is there already",
                        to_string(extents), to_string(each.shape()));
    return expand_dims(each, added);
  };
  return joined("stack", each_of(parts, widen), added);
}

array vstack(std::vector<array> parts) { return joined("vstack", each_of(std::move(parts), atleast_2d), 0); }
array dstack(std::vector<array> parts) { return joined("dstack", each_of(std::move(parts), atleast_3d), 2); }

array hstack(std::vector<array> parts) {
  const int axis = first_of("hstack", parts).ndim() > 1 ? 1 : 0;
  return joined("hstack", each_of(std::move(parts), atleast_1d), axis);
}

array column_stack(std::vector<array> parts) {
  const auto upright = [](const array& each) { return each.ndim() < 2 ? transpose(atleast_2d(each)) : each; };
  return joined("column_stack", each_of(std::move(parts), upright), 1);
}

array append(const array& a, const array& values, std::optional<int> axis) {
  return axis ? joined("append", {a, values}, *axis) : joined("append", {ravel(a), ravel(values)}, 0);
}

std::vector<array> unstack(const array& a, int axis) {
  require_rank("unstack", a, 1);
  const array rows = moveaxis(a, axis_of("unstack", a, axis), 0);
  std::vector<array> parts;
  for (std::int64_t k = 0; k < rows.shape(0); ++k) parts.push_back(rows(k));
  return parts;
}

std::vector<array> split(const array& a, std::int64_t parts, int axis) {
  const std::int64_t length = a.shape(axis_of("split", a, axis));
  if (parts > 0 && length % parts != 0)
    fail<value_error>("split", "{} elements do not make {} equal parts; ls::array_split allows unequal ones", length,
                      parts);
  return array_split(a, parts, axis);
}

std::vector<array> array_split(const array& a, std::int64_t parts, int axis) {
  if (parts <= 0) fail<value_error>("array_split", "the number of parts must be at least 1, not {}", parts);
  const std::int64_t length = a.shape(axis_of("array_split", a, axis));
  std::vector<std::int64_t> positions;
  for (std::int64_t k = 1; k < parts; ++k) positions.push_back(k * (length / parts) + std::min(k, length % parts));
  return split_at(a, positions, axis);
}

std::vector<array> split_at(const array& a, const std::vector<std::int64_t>& positions, int axis) {
  axis = axis_of("split", a, axis);
  std::vector<array> parts;
  std::int64_t start = 0;
  for (const std::int64_t stop : positions)
    parts.push_back(slice_along_axis(a, {std::exchange(start, stop), stop}, axis));
  parts.push_back(slice_along_axis(a, {start, end}, axis));
  return parts;
}

array tile(const array& a, const shape& times) {
  const std::vector<std::int64_t> strides = strides_of(a);
  const auto given = static_cast<int>(times.size());
  std::vector<ir::axis> axes;
  std::vector<std::int64_t> result;
  for (int back = std::max(given, a.ndim()); back > 0; --back) {
    const std::int64_t count = back <= given ? times[given - back] : 1;
    const ir::axis own = back <= a.ndim() ? ir::axis{a.shape(-back), strides[a.ndim() - back]} : ir::axis{1, 0};
    result.push_back(times_extent("tile", count, own.extent));
    axes.insert(axes.end(), {{count, 0}, own});
  }
  return spread(a, axes, result);
}

array repeat(const array& a, std::int64_t times, std::optional<int> axis) {
  if (!axis || a.ndim() == 0) return repeat(ravel(a), times, axis.value_or(0));
  const int repeated = axis_of("repeat", a, *axis);
  const ir::axis_list own = state_of("repeat", a).view.layout->axes();
  std::vector<ir::axis> axes(own.begin(), own.end());
  axes.insert(axes.begin() + repeated + 1, {times, 0});
  return spread(a, axes, with_extent(a, repeated, times_extent("repeat", times, a.shape(repeated))));
}

array resize(const array& a, const shape& extents) {
  array blank = zeros(extents, a.dtype(), a.device());
  if (a.size() == 0 || blank.size() == 0) return blank;
  return reshape(tile(ravel(a)(slice{0, blank.size()}), (blank.size() - 1) / a.size() + 1)(slice{0, blank.size()}),
                 extents);
}

}  // namespace lockstep
