#include <lockstep/array/products.hpp>

#include "numpy/correlation.hpp"
#include "numpy/linalg/support.hpp"

#include <algorithm>

namespace lockstep {
namespace {

using namespace arrays;
using namespace algebra;

array contracted(const char* call, const array& a, const array& b, const std::vector<int>& a_axes,
                 const std::vector<int>& b_axes) {
  if (a_axes.size() != b_axes.size())
    fail<value_error>(call, "{} axes of the first array cannot pair with {} of the second", a_axes.size(),
                      b_axes.size());
  const array x = moved_last(a, distinct_axes(call, a_axes, a)), y = moved_last(b, distinct_axes(call, b_axes, b));
  std::int64_t terms = 1;
  for (std::size_t k = 0; k < a_axes.size(); ++k) {
    if (a.shape(a_axes[k]) != b.shape(b_axes[k]))
      fail<value_error>(call, "shapes {} and {} are not aligned: axis {} has extent {}, and axis {} has {}",
                        to_string(a.shape()), to_string(b.shape()), a_axes[k], a.shape(a_axes[k]), b_axes[k],
                        b.shape(b_axes[k]));
    terms *= a.shape(a_axes[k]);
  }
  const auto count = static_cast<int>(a_axes.size());
  const extents rows = extents_of(x, count), columns = extents_of(y, count);
  if (rows.empty() && columns.empty()) return matrix_product(call, ravel(x), ravel(y));
  return reshape(matrix_product(call, reshape(x, {product_of(rows), terms}),
                                matrix_transpose(reshape(y, {product_of(columns), terms}))),
                 extents_of(x, count, columns));
}

/// For each shift, the sum of `longer` times `shorter`. In `same` mode, `before` zeros go in front.
array sliding_products(const char* call, const array& longer, const array& shorter, overlap mode, std::int64_t before) {
  const dtype type = promote_types(longer.dtype(), shorter.dtype());
  const std::int64_t n = longer.size(), terms = shorter.size();
  if (mode != overlap::same) before = mode == overlap::full ? terms - 1 : 0;
  const std::int64_t shifts = mode == overlap::same ? n : n - terms + 1 + 2 * before;
  if (suits_correlation(type, terms, shifts))
    return correlation(call, as_type(longer, type), as_type(shorter, type),
                       arange(-before, terms - before, int64, longer.device()), shifts, /*skips_zero_weights=*/false);
  const array signal = padded(as_type(longer, type), 0, before, shifts + terms - 1);
  const auto windows_of = [&](const array& line) { return sliding_window_view(line, shifts); };
  array weights = as_type(shorter, type)(all, newaxis);
  if (mode != overlap::valid && ir::is_inexact(type)) {
    // A weight that is not finite must not meet the padding.
    const array position = windows_of(arange(-before, shifts + terms - 1 - before, int64, longer.device()));
    weights = where((position >= 0) & (position < n), weights, 0);
  }
  return sum_of_products(windows_of(signal), weights, 0);
}

array signal_of(const char* call, const array& a) {
  if (a.ndim() > 1 || a.size() == 0)
    fail<value_error>(call, "it takes 1-D arrays that are not empty, not one of shape {}", to_string(a.shape()));
  return ravel(a);
}

}  // namespace

array dot(const array& a, const array& b) {
  if (a.ndim() == 0 || b.ndim() == 0) return a * b;
  return b.ndim() <= 2 ? matrix_product("dot", a, b) : contracted("dot", a, b, {-1}, {-2});
}

array inner(const array& a, const array& b) {
  return a.ndim() == 0 || b.ndim() == 0 ? a * b : contracted("inner", a, b, {-1}, {-1});
}

array outer(const array& a, const array& b) { return ravel(a)(all, newaxis) * ravel(b); }

array vdot(const array& a, const array& b) {
  if (a.size() != b.size())
    fail<value_error>("vdot", "shapes {} and {} differ in size", to_string(a.shape()), to_string(b.shape()));
  return matrix_product("vdot", ravel(conjugated(a)), ravel(b));
}

array vecdot(const array& a, const array& b, int axis) {
  for (const array* each : {&a, &b}) require_rank("vecdot", *each, 1);
  const array x = moved_last(a, {axis_of("vecdot", a, axis)}), y = moved_last(b, {axis_of("vecdot", b, axis)});
  if (x.shape(-1) != y.shape(-1))
    fail<value_error>("vecdot", "shapes {} and {} differ along axis {}, which does not broadcast", to_string(a.shape()),
                      to_string(b.shape()), axis);
  static_cast<void>(joined("vecdot", extents_of(x), extents_of(y)));
  const dtype type = promote_types(a.dtype(), b.dtype());
  return sum_of_products(as_type(conjugated(x), type), as_type(y, type), -1);
}

array matvec(const array& matrices, const array& vectors) {
  require_rank("matvec", matrices, 2);
  require_rank("matvec", vectors, 1);
  return matrix_product("matvec", matrices, vectors(ellipsis, newaxis))(ellipsis, 0);
}

array vecmat(const array& vectors, const array& matrices) {
  require_rank("vecmat", vectors, 1);
  require_rank("vecmat", matrices, 2);
  return matrix_product("vecmat", conjugated(vectors)(ellipsis, newaxis, all), matrices)(ellipsis, 0, all);
}

array tensordot(const array& a, const array& b, int count) {
  if (count < 0 || count > std::min(a.ndim(), b.ndim()))
    fail<value_error>("tensordot", "shapes {} and {} cannot be summed over {} axes", to_string(a.shape()),
                      to_string(b.shape()), count);
  std::vector<int> last, first;
  for (int k = 0; k < count; ++k) {
    last.push_back(k - count);
    first.push_back(k);
  }
  return contracted("tensordot", a, b, last, first);
}

array tensordot(const array& a, const array& b, const std::vector<int>& a_axes, const std::vector<int>& b_axes) {
  return contracted("tensordot", a, b, a_axes, b_axes);
}

array kron(const array& a, const array& b) {
  extents of_a, of_b, result;
  for (int axis = -std::max(a.ndim(), b.ndim()); axis < 0; ++axis) {
    const std::int64_t blocks = -axis <= a.ndim() ? a.shape(axis) : 1, within = -axis <= b.ndim() ? b.shape(axis) : 1;
    result.push_back(blocks * within);
    if (result.back() == 1) continue;
    of_a.insert(of_a.end(), {blocks, 1});
    of_b.insert(of_b.end(), {1, within});
  }
  return reshape(reshape(a, of_a) * reshape(b, of_b), result);
}

array trace(const array& a, std::int64_t offset, int axis1, int axis2) {
  require_rank("trace", a, 2);
  return sum(diagonal(moved_last(a, distinct_axes("trace", {axis1, axis2}, a)), offset, -2, -1), -1);
}

array convolve(const array& a, const array& v, overlap mode) {
  array longer = signal_of("convolve", a), shorter = signal_of("convolve", v);
  if (shorter.size() > longer.size()) std::swap(longer, shorter);
  return sliding_products("convolve", longer, flip(shorter), mode, shorter.size() / 2);
}

array correlate(const array& a, const array& v, overlap mode) {
  const array x = signal_of("correlate", a), y = conjugated(signal_of("correlate", v));
  if (x.size() >= y.size()) return sliding_products("correlate", x, y, mode, y.size() / 2);
  return sliding_products("correlate", flip(y), flip(x), mode, (x.size() - 1) / 2);
}

}  // namespace lockstep
