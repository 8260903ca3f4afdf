// What all filters share: their options for each axis, and the neighbours of each element as views of a padded array.
#pragma once

#include <lockstep/array/ndimage.hpp>
#include <lockstep/array/reductions.hpp>

#include "trace/checks.hpp"

namespace lockstep::ndimage {

/// A window along one axis.
struct axis_window {
  int axis;
  boundary mode;
  std::int64_t origin;
  std::int64_t size = 1;
};

/// One for each filtered axis, in the order in which they were named.
[[nodiscard]] std::vector<axis_window> windows_of(const char* call, const array& input, const options& how);
/// The options of a filter that takes one axis, as those of one that takes many.
[[nodiscard]] options along_axis(const char* call, options how, int axis);
/// Puts the windows in the order of the axes, and gives each its extent of `window`.
void fit_window(const char* call, std::vector<axis_window>& windows, const shape& window);
[[nodiscard]] std::int64_t count_neighbours(const char* call, const std::vector<axis_window>& windows);

template <class T>
[[nodiscard]] std::vector<T> for_each_axis(const char* call, const char* name, const per_axis<T>& given,
                                           std::size_t count) {
  if (given.values.size() == 1) return std::vector<T>(count, given.values[0]);
  if (given.values.size() != count)
    arrays::fail<value_error>(call, "{} has {} values for {} axes; give one for each filtered axis, or one for all",
                              name, given.values.size(), count);
  return given.values;
}

/// As SciPy stores a result: a float is truncated, and wraps around the range of an integer type.
[[nodiscard]] array stored_as(array value, dtype type);

/// Neighbours are numbered in C order over the windows.
class neighbourhood {
public:
  /// The input has elements. Its neighbours have its type, or float64 if that cannot hold `cval`.
  neighbourhood(const char* call, const array& input, std::vector<axis_window> windows, double cval);

  [[nodiscard]] std::int64_t size() const { return size_; }
  /// This neighbour of every element.
  [[nodiscard]] array at(std::int64_t neighbour) const;
  /// How many elements past `at(0)` it lies.
  [[nodiscard]] std::int64_t offset_of(std::int64_t neighbour) const;

  /// All neighbours at once, as a view that has the window's axes in front of the input's.
  [[nodiscard]] array all() const;
  [[nodiscard]] axes window_axes() const;
  /// One value for each neighbour, shaped to broadcast against `all`.
  [[nodiscard]] array aligned(const array& values) const;

  /// The sum of the neighbours, as `type`, times a weight for each, in the order of a reduction over `window_axes`.
  /// Nothing where that reduction is quicker than the routine for this.
  [[nodiscard]] std::optional<array> correlated(const array& weights, dtype type, bool skips_zero_weights) const;

private:
  const char* call_;
  std::vector<axis_window> windows_;
  shape extents_;
  array padded_;
  std::vector<std::int64_t> strides_;
  std::int64_t size_;
};

}  // namespace lockstep::ndimage
