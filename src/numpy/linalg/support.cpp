#include "numpy/linalg/support.hpp"

#include <algorithm>
#include <numeric>

namespace lockstep::arrays::algebra {
namespace {

std::vector<int> order_ending_in(int rank, const std::vector<int>& moved) {
  std::vector<int> order;
  for (int axis = 0; axis < rank; ++axis)
    if (std::ranges::count(moved, axis) == 0) order.push_back(axis);
  order.insert(order.end(), moved.begin(), moved.end());
  return order;
}

}  // namespace

std::int64_t product_of(std::span<const std::int64_t> factors) {
  return std::accumulate(factors.begin(), factors.end(), std::int64_t{1}, std::multiplies{});
}

extents joined(const char* call, const extents& a, const extents& b) {
  const recording lock;
  const shape& common = common_shape(call, checked_shape(call, a), checked_shape(call, b))->shape;
  return {common.begin(), common.end()};
}

std::vector<int> distinct_axes(const char* call, const std::vector<int>& given, const array& a) {
  std::vector<int> checked;
  for (const int axis : given) {
    checked.push_back(axis_of(call, a, axis));
    if (std::ranges::count(checked, checked.back()) > 1) fail<value_error>(call, "axis {} is named twice", axis);
  }
  return checked;
}

array conjugated(const array& a) { return ir::is_complex(a.dtype()) ? conj(a) : a; }

array divided(const array& a, const operand& real_divisor) {
  const array* const named = array_in(real_divisor);
  const auto part = [&](array x) { return named != nullptr ? x / *named : x / scalar_in(real_divisor); };
  return ir::is_complex(a.dtype()) ? make_complex(part(real(a)), part(imag(a))) : part(a);
}

array moved_last(const array& a, const std::vector<int>& moved) {
  return transpose(a, order_ending_in(a.ndim(), moved));
}

array moved_back(const array& a, const std::vector<int>& moved) {
  const std::vector<int> order = order_ending_in(a.ndim(), moved);
  std::vector<int> back(order.size());
  for (int axis = 0; axis < a.ndim(); ++axis) back[order[axis]] = axis;
  return transpose(a, back);
}

ir::axis_list axes_of(const array& a) { return state_of("view", a).view.layout->axes(); }

array strided(const array& a, const ir::axis_list& axes) {
  const recording lock;
  array_state& state = state_of("view", a);
  return make_view(state, {ir::intern(axes), state.view.offset}, false);
}

array padded(const array& a, int axis, std::int64_t before, std::int64_t length) {
  extents longer = extents_of(a);
  if (longer[axis] == length) return a;
  longer[axis] = length;
  array result = zeros(longer, a.dtype(), a.device());
  slice_along_axis(result, {before, before + a.shape(axis)}, axis)(ellipsis) = a;
  return result;
}

array sum_of_products(const array& a, const array& b, const axes& over) {
  return a.dtype() == bool_ ? any(a & b, over) : as_type(sum(a * b, over), a.dtype());
}

}  // namespace lockstep::arrays::algebra
