#include "trace/stored_type.hpp"

#include "trace/axis_order.hpp"
#include "trace/recorder.hpp"

namespace lockstep::arrays {
namespace {

array view_as(dtype type, array_state& of, ir::view view) {
  array made = make_view(of, view);
  detail::access::state(made)->type = type;
  return made;
}

/// `code` of the array and, if there is one, a number of its type.
array compute(ir::op code, dtype result, const array& given, std::optional<ir::word> number = {}) {
  array_state& state = state_of("array", given);
  term terms[] = {term::of(state), term::number(state.type, number.value_or(0))};
  return record_in_order("array", *state.device, {.code = code, .type = result, .shape = state.shape()},
                         std::span{terms}.first(number ? 2 : 1), axis_order::of_operand(state.view.layout));
}

}  // namespace

array view_of_part(array_state& whole, int part) {
  ir::axis_list axes = whole.view.layout->axes();
  for (ir::axis& each : axes) each.stride *= 2;
  return view_as(ir::part_type(whole.type), whole, {ir::intern(axes), 2 * whole.view.offset + part});
}

array stored_offsets(array_state& state, const array& offsets) {
  return elements_per_stored(state) == 2 ? compute(ir::op::right_shift, offsets.dtype(), offsets, 1) : offsets;
}

array stored_elements(array_state& state) {
  const int count = elements_per_stored(state);
  ir::axis_list axes = state.view.layout->axes();
  for (ir::axis& each : axes) each.stride /= count;
  return view_as(state.storage().now.type, state, {ir::intern(axes), state.view.offset / count});
}

array stored_whole(array_state& state) {
  array_state& storage = state.storage();
  return view_as(storage.now.type, storage, {storage.now.whole});
}

array from_stored(array_state& state, const array& stored) {
  // The result is used at once. For shared memory, that use starts the work.
  const postponement until_used;
  if (state.type == bool_) return compute(ir::op::not_equal, bool_, stored, 0);
  return compute(is_imaginary(state) ? ir::op::imag : ir::op::real, state.type, stored);
}

}  // namespace lockstep::arrays
