#include "scipy/ndimage/neighbourhood.hpp"

#include <lockstep/array/padding.hpp>

#include "numpy/correlation.hpp"
#include "numpy/shapes/tools.hpp"
#include "trace/axis_order.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace lockstep::ndimage {
namespace {

using namespace arrays;

bool holds(dtype type, double number) {
  if (ir::is_inexact(type)) return true;
  if (type == bool_) return number == 0 || number == 1;
  return number == std::trunc(number) && number >= static_cast<double>(ir::lowest(type)) &&
         number < static_cast<double>(ir::highest(type)) + 1;
}

array with_borders(array a, const std::vector<axis_window>& windows, double cval) {
  if (!axis_order::of_operand(a).is_c()) a = copy(std::move(a));  // SciPy's results are in C order
  constexpr std::pair<boundary, pad_mode> modes[] = {{boundary::reflect, pad_mode::symmetric},
                                                     {boundary::mirror, pad_mode::reflect},
                                                     {boundary::nearest, pad_mode::edge},
                                                     {boundary::wrap, pad_mode::wrap},
                                                     {boundary::constant, pad_mode::constant}};
  for (const auto& [mode, padding] : modes) {
    std::vector<both_ends<std::int64_t>> widths(a.ndim(), 0);
    bool needed = false;
    for (const axis_window& each : windows) {
      if (each.mode != mode || each.size == 1) continue;
      const std::int64_t before = each.size / 2 + each.origin;
      widths[each.axis] = {before, each.size - 1 - before};
      needed = true;
    }
    if (!needed) continue;
    if (padding == pad_mode::constant && !holds(a.dtype(), cval)) a = astype(a, float64);
    a = pad(a, widths, padding, {both_ends<scalar>{cval}});
  }
  return a;
}

}  // namespace

std::vector<axis_window> windows_of(const char* call, const array& input, const options& how) {
  const std::vector<int> listed = axes_among(call, input.ndim(), how.axes ? axes{*how.axes} : axes{});
  const std::vector<boundary> modes = for_each_axis(call, "mode", how.mode, listed.size());
  const std::vector<std::int64_t> origins = for_each_axis(call, "origin", how.origin, listed.size());
  std::vector<axis_window> windows;
  for (std::size_t k = 0; k < listed.size(); ++k) windows.push_back({listed[k], modes[k], origins[k]});
  return windows;
}

options along_axis(const char* call, options how, int axis) {
  if (how.axes) fail<value_error>(call, "it takes one axis, and no list of axes");
  how.axes = std::vector{axis};
  return how;
}

void fit_window(const char* call, std::vector<axis_window>& windows, const shape& window) {
  if (window.size() != windows.size())
    fail<value_error>(call, "a window of shape {} does not fit {} filtered axes; it needs one axis for each",
                      to_string(window), windows.size());
  std::ranges::sort(windows, {}, &axis_window::axis);
  for (std::size_t k = 0; k < window.size(); ++k) windows[k].size = window[k];
}

std::int64_t count_neighbours(const char* call, const std::vector<axis_window>& windows) {
  std::int64_t count = 1;
  for (const axis_window& each : windows)
    if (each.size < 1 || !ir::grow_size(count, each.size))
      fail<value_error>(call, "the window cannot have {} elements along axis {}", each.size, each.axis);
  return count;
}

array stored_as(array value, dtype type) {
  if (value.dtype() == type) return value;
  if (ir::is_inexact(type) || !ir::is_inexact(value.dtype())) return astype(std::move(value), type);
  array wrapped = astype(astype(value, int64), type);
  return type == uint64 ? where(value < 0, std::move(wrapped), astype(value, type)) : wrapped;
}

neighbourhood::neighbourhood(const char* call, const array& input, std::vector<axis_window> windows, double cval)
    : call_(call), windows_(std::move(windows)), extents_(input.shape()), size_(count_neighbours(call, windows_)) {
  for (const axis_window& each : windows_) {
    if (each.origin < -(each.size / 2) || each.origin > (each.size - 1) / 2)
      fail<value_error>(call,
                        "the origin lies outside the window of {} elements along axis {}; it must be from {} to {}",
                        each.size, each.axis, -(each.size / 2), (each.size - 1) / 2);
  }
  padded_ = with_borders(input, windows_, cval);
  strides_ = strides_of(padded_);
}

array neighbourhood::at(std::int64_t neighbour) const {
  array shifted = padded_;
  for (const axis_window& each : std::views::reverse(windows_)) {
    const std::int64_t first = neighbour % each.size;
    shifted = slice_along_axis(shifted, {first, first + extents_[each.axis]}, each.axis);
    neighbour /= each.size;
  }
  return shifted;
}

std::int64_t neighbourhood::offset_of(std::int64_t neighbour) const {
  std::int64_t offset = 0;
  for (const axis_window& each : std::views::reverse(windows_)) {
    offset += neighbour % each.size * strides_[each.axis];
    neighbour /= each.size;
  }
  return offset;
}

array neighbourhood::all() const {
  std::vector<std::int64_t> extents, strides;
  for (const axis_window& each : windows_) {
    extents.push_back(each.size);
    strides.push_back(strides_[each.axis]);
  }
  extents.insert(extents.end(), extents_.begin(), extents_.end());
  strides.insert(strides.end(), strides_.begin(), strides_.end());
  return as_strided(padded_, extents, strides);
}

axes neighbourhood::window_axes() const { return axes_among("ndimage", static_cast<int>(windows_.size()), {}); }

array neighbourhood::aligned(const array& values) const {
  std::vector<std::int64_t> extents(windows_.size() + extents_.size(), 1);
  std::ranges::transform(windows_, extents.begin(), &axis_window::size);
  return reshape(values, extents);
}

std::optional<array> neighbourhood::correlated(const array& weights, dtype type, bool skips_zero_weights) const {
  // The routine takes the padded array as one line, so it also computes results for the borders between the rows.
  constexpr std::int64_t most_waste = 2;
  const std::int64_t count = padded_.size() - offset_of(size_ - 1), wanted = ir::dense_layout(extents_)->size;
  if (weights.dtype() != type || !suits_correlation(type, size_, count) || count > most_waste * wanted ||
      !is_contiguous(padded_))
    return std::nullopt;
  array offsets = zeros({}, int64, padded_.device());
  for (const axis_window& each : windows_)
    offsets = expand_dims(offsets, -1) + arange(each.size, int64, padded_.device()) * strides_[each.axis];
  const array sums = correlation(call_, ravel(as_type(padded_, type)), ravel(weights), ravel(std::move(offsets)), count,
                                 skips_zero_weights);
  return count == wanted ? reshape(sums, extents_) : copy(as_strided(sums, extents_, strides_), storage_order::c);
}

}  // namespace lockstep::ndimage
