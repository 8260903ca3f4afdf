#include "numpy/shapes/tools.hpp"

#include "passes/loops/loop_space.hpp"
#include "trace/primitives.hpp"
#include "trace/recorder.hpp"

#include <algorithm>
#include <numeric>

namespace lockstep::arrays {

int axis_of(const char* call, const array& a, std::int64_t axis) {
  return checked_axis(call, axis, state_of(call, a).view.layout);
}

std::vector<int> axes_among(const char* call, int rank, const axes& list) {
  check_rank<value_error>(call, rank);
  std::vector<int> found(is_all(list) ? rank : 0);
  std::iota(found.begin(), found.end(), 0);
  if (is_all(list)) return found;
  for (const std::int64_t given : *detail::access::state(list)) {
    if (given < -rank || given >= rank)
      fail<index_error>(call, "there is no axis {} among {} axes; axes count from 0, or back from -1", given, rank);
    const auto axis = static_cast<int>(given < 0 ? given + rank : given);
    if (std::ranges::count(found, axis) > 0) fail<value_error>(call, "axis {} is named twice", given);
    found.push_back(axis);
  }
  return found;
}

std::vector<std::int64_t> extents_of(const array& a, int dropped, const std::vector<std::int64_t>& added) {
  const shape& extents = state_of("array::shape", a).view.layout->shape;
  std::vector<std::int64_t> result(extents.begin(), extents.end() - dropped);
  result.insert(result.end(), added.begin(), added.end());
  return result;
}

shape with_extent(const array& a, int axis, std::int64_t extent) {
  std::vector<std::int64_t> extents = extents_of(a);
  extents[axis] = extent;
  return extents;
}

array along(const array& vector, int axis, int rank) {
  if (axis == rank - 1) return vector;
  std::vector<std::int64_t> extents(rank - axis, 1);
  extents[0] = vector.size();
  return reshape(vector, extents);
}

array positions_along(const array& a, int axis, std::int64_t count) {
  return along(arange(count, count < 1 << 29 ? offset_type(a) : int64, a.device()), axis, a.ndim());
}

array within(const char* call, const array& index, std::int64_t count, index_mode mode) {
  if (ir::is_inexact(index.dtype()) && index.size() > 0)
    fail<type_error>(call, "indices must be integers, not {}", to_string(index.dtype()));
  if (count == 0 && index.size() > 0) fail<value_error>(call, "no index is within an extent of 0");
  const array wide = as_type(index, int64);
  if (mode != index_mode::raise) return mode == index_mode::wrap ? wide % count : clip(wide, 0, count - 1);
  const auto fault = [call, count](std::int64_t found) {
    return std::make_exception_ptr(value_error(fmt::format("ls::{}: index {} is outside [0, {})", call, found, count)));
  };
  return where(check(call, (wide >= 0) & (wide < count), wide, fault), wide, 0);
}

bool is_one_to_one(const ir::layout* layout) {
  return layout->size == 0 || (ir::distinct_elements(*layout) == layout->size && compiler::axes_nest(layout->axes()));
}

array squared_magnitude(const array& a) {
  return ir::is_complex(a.dtype()) ? square(real(a)) + square(imag(a)) : square(a);
}

__int128_t integer_of(const scalar& number) {
  const auto& parts = detail::access::state(number);
  return ir::is_signed(parts.type) ? __int128_t{static_cast<std::int64_t>(parts.integer)} : __int128_t{parts.integer};
}

array read_only(const array& a) {
  const recording lock;
  array_state& state = state_of("view", a);
  return make_view(state, state.view, false);
}

array as_array(const operand& value, dtype type, device on) {
  const array* const given = array_in(value);
  array made = given != nullptr ? as_type(*given, type) : full({}, scalar_in(value), type, on);
  consume(value);
  return made;
}

}  // namespace lockstep::arrays
