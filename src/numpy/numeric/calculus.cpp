#include <lockstep/array/calculus.hpp>
#include <lockstep/array/joining.hpp>

#include "numpy/numeric/common.hpp"
#include "trace/axis_order.hpp"

namespace lockstep {
namespace {

using namespace arrays;

/// Samples along one axis.
struct samples {
  array values;
  int axis;

  [[nodiscard]] array operator()(slice::bound from, slice::bound to) const {
    return slice_along_axis(values, {from, to}, axis);
  }
  [[nodiscard]] array at(int k) const { return (*this)(k, k == -1 ? slice::bound{} : slice::bound{k + 1}); }
};

// These give the derivative at the first sample, at the inner ones, and at the last.

std::vector<array> even_slopes(const samples& f, const operand& h, int edge_order) {
  array inner =
      (f(2, end) - f(0, -2)) / (array_in(h) != nullptr ? operand{2.0 * *array_in(h)} : 2 * real_of(scalar_in(h)));
  if (edge_order == 1) return {(f.at(1) - f.at(0)) / h, inner, (f.at(-1) - f.at(-2)) / h};
  return {(-1.5 * f.at(0) + 2 * f.at(1) - 0.5 * f.at(2)) / h, inner,
          (0.5 * f.at(-3) - 2 * f.at(-2) + 1.5 * f.at(-1)) / h};
}

std::vector<array> uneven_slopes(const samples& f, const samples& steps, int edge_order) {
  const array back = steps(0, -1), on = steps(1, end);
  array inner = -on / (back * (back + on)) * f(0, -2) + (on - back) / (back * on) * f(1, -1) +
                back / (on * (back + on)) * f(2, end);
  if (edge_order == 1) return {(f.at(1) - f.at(0)) / steps.at(0), inner, (f.at(-1) - f.at(-2)) / steps.at(-1)};
  // The slope, going inward, of the parabola through the three samples from `first` on.
  const auto edge = [&](int first, int inward) {
    const array near = steps.at(first), far = steps.at(first + inward);
    return -(2 * near + far) / (near * (near + far)) * f.at(first) +
           (near + far) / (near * far) * f.at(first + inward) - near / (far * (near + far)) * f.at(first + 2 * inward);
  };
  return {edge(0, 1), inner, -edge(-1, -1)};
}

/// Integers are subtracted before they are rounded, or timestamps in nanoseconds would lose their last digits.
array steps_between(const array& coordinates) {
  if (ir::is_inexact(coordinates.dtype())) return diff(coordinates);
  const samples x{coordinates, 0};
  const array rise = diff(as_type(coordinates, uint64));  // which wraps where they fall
  return where(x(1, end) >= x(0, -1), astype(rise, float64), -astype(-rise, float64));
}

/// As in NumPy, equal steps take the formulas for even spacing. The others multiply the central sample by zero, which
/// would spread a NaN or an infinity.
std::vector<array> slopes_over(const samples& f, const array& coordinates, int edge_order) {
  const array steps = steps_between(coordinates), first = steps(0), is_even = all(steps == first);
  const std::vector<array> even = even_slopes(f, first, edge_order);
  std::vector<array> parts = uneven_slopes(f, {along(steps, f.axis, f.values.ndim()), 0}, edge_order);
  for (std::size_t k = 0; k < parts.size(); ++k) parts[k] = where(is_even, even[k], std::move(parts[k]));
  return parts;
}

}  // namespace

array diff(array a, int times, int axis, const std::optional<array>& prepend, const std::optional<array>& append) {
  if (times == 0) return a;
  if (times < 0) fail<value_error>("diff", "the order must be 0 or more, not {}", times);
  require_rank("diff", a, 1);
  axis = axis_of("diff", a, axis);
  if (prepend || append) {
    const auto fitted = [&](const array& x) { return x.ndim() == 0 ? broadcast_to(x, with_extent(a, axis, 1)) : x; };
    std::vector<array> parts{a};
    if (prepend) parts.insert(parts.begin(), fitted(*prepend));
    if (append) parts.push_back(fitted(*append));
    a = concatenate(parts, axis);
  }
  for (int k = 0; k < times && a.shape(axis) > 0; ++k) {
    const samples f{a, axis};
    a = a.dtype() == bool_ ? f(1, end) != f(0, -1) : f(1, end) - f(0, -1);
  }
  return a;
}

array ediff1d(const array& a, const std::optional<array>& to_end, const std::optional<array>& to_begin) {
  const samples f{ravel(a), 0};
  std::vector<array> parts{f(1, end) - f(0, -1)};
  const auto fitted = [&](const array& x) {
    if (!ir::casts_within_kind(x.dtype(), a.dtype()))
      fail<type_error>("ediff1d", "{} cannot be joined to differences of {}", to_string(x.dtype()),
                       to_string(a.dtype()));
    return as_type(ravel(x), a.dtype());
  };
  if (to_begin) parts.insert(parts.begin(), fitted(*to_begin));
  if (to_end) parts.push_back(fitted(*to_end));
  return parts.size() == 1 ? parts[0] : concatenate(parts);
}

array gradient(const array& a, int axis, operand spacing, int edge_order) {
  const samples f{as_inexact(a), axis_of("gradient", a, axis)};
  if (edge_order != 1 && edge_order != 2)
    fail<value_error>("gradient", "the edge order must be 1 or 2, not {}", edge_order);
  if (a.shape(axis) <= edge_order)
    fail<value_error>("gradient", "edge order {} needs {} samples along axis {} of shape {}", edge_order,
                      edge_order + 1, axis, to_string(a.shape()));
  const array* const given = array_in(spacing);
  const bool even = given == nullptr || given->ndim() == 0;
  if (!even && given->shape() != shape{a.shape(axis)})
    fail<value_error>("gradient", "coordinates of shape {} do not match the {} samples along axis {}",
                      to_string(given->shape()), a.shape(axis), axis);
  std::vector<array> parts = even ? even_slopes(f, given != nullptr ? operand{*given} : spacing, edge_order)
                                  : slopes_over(f, *given, edge_order);
  for (array& each : parts) each = as_type(std::move(each), f.values.dtype());
  return laid_out(concatenate(parts, axis), axis_order::of_model(a));
}

array trapezoid(const array& y, const std::optional<array>& x, operand dx, int axis) {
  const samples f{y, axis_of("trapezoid", y, axis)};
  if (x) dx = x->ndim() == 1 ? along(diff(*x), f.axis, y.ndim()) : diff(*x, 1, axis);
  return sum(std::move(dx) * (f(1, end) + f(0, -1)) / 2.0, axis);
}

array cross(const array& a, const array& b, int axis) {
  const dtype type = promote_types(a.dtype(), b.dtype());
  const auto components = [&](const array& vectors) {
    require_rank("cross", vectors, 1);
    const std::int64_t length = vectors.shape(axis_of("cross", vectors, axis));
    if (length != 2 && length != 3)
      fail<value_error>("cross", "axis {} of shape {} must have 2 or 3 components", axis, to_string(vectors.shape()));
    return unstack(as_type(vectors, type), axis);
  };
  const std::vector<array> x = components(a), y = components(b);
  const auto component = [&](std::size_t i, std::size_t j) {
    const bool plus = i < x.size() && j < y.size(), minus = j < x.size() && i < y.size();
    if (!plus) return -(x[j] * y[i]);
    return minus ? x[i] * y[j] - x[j] * y[i] : x[i] * y[j];
  };
  if (x.size() + y.size() == 4) return component(0, 1);
  return stack({component(1, 2), component(2, 0), component(0, 1)}, axis);
}

}  // namespace lockstep
