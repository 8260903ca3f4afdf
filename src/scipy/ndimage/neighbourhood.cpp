#include "scipy/ndimage/neighbourhood.hpp"
#include "trace/axis_order.hpp"
#include "trace/primitives.hpp"

#include <lockstep/array/creation.hpp>
#include <lockstep/array/elementwise.hpp>
#include <lockstep/array/padding.hpp>
#include <lockstep/array/views.hpp>

#include "numpy/shapes/tools.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace lockstep::ndimage {
namespace {

using namespace arrays;

bool holds(dtype type, double number) {
  if (ir::is_inexact(type)) return true;
  if (type == bool_) return number == 0 || number == 1;
  return number == std::trunc(number) && number >= static_cast<double>(ir::lowest(type)) &&
         number < static_cast<double>(ir::highest(type)) + 1;
}

array with_borders(array a, const std::vector<stretch>& stretches, double cval) {
  if (!axis_order::of_operand(a).is_c()) a = copy(std::move(a));  // SciPy's results are in C order
  constexpr pad_mode names[] = {pad_mode::symmetric, pad_mode::reflect, pad_mode::edge, pad_mode::wrap,
                                pad_mode::constant};
  for (std::size_t mode = 0; mode < std::size(names); ++mode) {
    std::vector<both_ends<std::int64_t>> widths(a.ndim(), 0);
    bool needed = false;
    for (const stretch& each : stretches) {
      if (static_cast<std::size_t>(each.mode) != mode || each.size == 1) continue;
      const std::int64_t before = each.size / 2 + each.origin;
      widths[each.axis] = {before, each.size - 1 - before};
      needed = true;
    }
    if (!needed) continue;
    if (names[mode] != pad_mode::constant)
      a = pad(a, widths, names[mode]);
    else
      a = pad(holds(a.dtype(), cval) ? a : astype(a, float64), widths, pad_mode::constant, {both_ends<scalar>{cval}});
  }
  return a;
}

}  // namespace

std::vector<stretch> stretches_of(const char* call, const array& input, const options& how) {
  std::vector<int> listed(state_of(call, input).view.layout->rank());
  std::iota(listed.begin(), listed.end(), 0);
  if (how.axes) listed = *how.axes;
  const std::vector<boundary> modes = for_each_axis(call, "mode", how.mode, listed.size());
  const std::vector<std::int64_t> origins = for_each_axis(call, "origin", how.origin, listed.size());
  std::vector<stretch> stretches;
  for (std::size_t k = 0; k < listed.size(); ++k) {
    const int axis = axis_of(call, input, listed[k]);
    if (std::ranges::count(stretches, axis, &stretch::axis) > 0)
      fail<value_error>(call, "axis {} is named twice", axis);
    stretches.push_back({axis, modes[k], origins[k]});
  }
  return stretches;
}

options along_axis(const char* call, options how, int axis) {
  if (how.axes) fail<value_error>(call, "it takes one axis, and no list of axes");
  how.axes = std::vector{axis};
  return how;
}

void fit_window(const char* call, std::vector<stretch>& stretches, const shape& window) {
  if (window.size() != stretches.size())
    fail<value_error>(call, "a window of shape {} does not fit {} filtered axes; it needs one axis for each",
                      to_string(window), stretches.size());
  std::ranges::sort(stretches, {}, &stretch::axis);
  for (std::size_t k = 0; k < window.size(); ++k) stretches[k].size = window[k];
}

array stored_as(array value, dtype type) {
  if (value.dtype() == type) return value;
  if (ir::is_inexact(type) || !ir::is_inexact(value.dtype())) return astype(std::move(value), type);
  array wrapped = astype(astype(value, int64), type);
  return type == uint64 ? where(value < 0, std::move(wrapped), astype(value, type)) : wrapped;
}

neighbourhood::neighbourhood(const char* call, const array& input, std::vector<stretch> stretches, double cval)
    : stretches_(std::move(stretches)), extents_(input.shape()) {
  for (const stretch& each : stretches_) {
    if (each.size < 1 || !ir::grow_size(size_, each.size))
      fail<value_error>(call, "the window cannot have {} elements along axis {}", each.size, each.axis);
    if (each.origin < -(each.size / 2) || each.origin > (each.size - 1) / 2)
      fail<value_error>(call,
                        "the origin lies outside the window of {} elements along axis {}; it must be from {} to {}",
                        each.size, each.axis, -(each.size / 2), (each.size - 1) / 2);
  }
  padded_ = with_borders(input, stretches_, cval);
  strides_ = strides_of(padded_);
}

array neighbourhood::at(std::int64_t neighbour) const {
  array shifted = padded_;
  for (auto each = stretches_.rbegin(); each != stretches_.rend(); neighbour /= each++->size) {
    const std::int64_t first = neighbour % each->size;
    shifted = slice_along_axis(shifted, {first, first + extents_[each->axis]}, each->axis);
  }
  return shifted;
}

std::int64_t neighbourhood::offset_of(std::int64_t neighbour) const {
  std::int64_t offset = 0;
  for (auto each = stretches_.rbegin(); each != stretches_.rend(); neighbour /= each++->size)
    offset += neighbour % each->size * strides_[each->axis];
  return offset;
}

array neighbourhood::all() const {
  std::vector<std::int64_t> extents, strides;
  for (const stretch& each : stretches_) {
    extents.push_back(each.size);
    strides.push_back(strides_[each.axis]);
  }
  extents.insert(extents.end(), extents_.begin(), extents_.end());
  strides.insert(strides.end(), strides_.begin(), strides_.end());
  return as_strided(padded_, extents, strides);
}

axes neighbourhood::window_axes() const {
  std::vector<int> listed(stretches_.size());
  std::iota(listed.begin(), listed.end(), 0);
  return listed;
}

array neighbourhood::aligned(const array& values) const {
  std::vector<std::int64_t> extents(stretches_.size() + extents_.size(), 1);
  std::ranges::transform(stretches_, extents.begin(), &stretch::size);
  return reshape(values, extents);
}

}  // namespace lockstep::ndimage
