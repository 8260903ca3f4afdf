#include "trace/stored_type.hpp"

#include <lockstep/array/creation.hpp>
#include <lockstep/array/elementwise.hpp>
#include <lockstep/array/views.hpp>

#include "trace/recorder.hpp"

namespace lockstep {
namespace arrays {
namespace {

array view_as(dtype type, array_state& of, ir::view view) {
  array made = make_view(of, view);
  detail::access::state(made)->type = type;
  return made;
}

bool is_imaginary(const array_state& part) { return part.view.offset % 2 != 0; }

/// `part` is 0 for the real parts and 1 for the imaginary ones.
array view_of_part(array_state& whole, int part) {
  ir::axis_list axes = whole.view.layout->axes();
  for (ir::axis& each : axes) each.stride *= 2;
  return view_as(ir::part_type(whole.type), whole, {ir::intern(axes), 2 * whole.view.offset + part});
}

}  // namespace

array stored_offsets(array_state& state, const array& offsets) {
  return elements_per_stored(state) == 2 ? offsets >> 1 : offsets;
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

array from_stored(array_state& state, array stored) {
  // The result is used at once. For shared memory, that use starts the work.
  const postponement until_used;
  if (state.type == bool_) return std::move(stored) != 0;
  return is_imaginary(state) ? imag(std::move(stored)) : real(std::move(stored));
}

array to_stored(array_state& state, const array& old, array value) {
  const postponement until_used;
  // A write by a mask passes every element through here, and must leave the bytes of the others as they are.
  if (state.type == bool_) return where(value == (old != 0), old, value);
  return is_imaginary(state) ? make_complex(real(old), std::move(value)) : make_complex(std::move(value), imag(old));
}

}  // namespace arrays

view array::real() const {
  const arrays::recording lock;
  arrays::array_state& state = arrays::state_of("array::real", *this);
  return view{ir::is_complex(state.type) ? arrays::view_of_part(state, 0) : arrays::make_view(state, state.view),
              is_element_};
}

view array::imag() const {
  const arrays::recording lock;
  arrays::array_state& state = arrays::state_of("array::imag", *this);
  return view{ir::is_complex(state.type) ? arrays::view_of_part(state, 1) : broadcast_to(zeros_like(*this), shape()),
              is_element_};
}

}  // namespace lockstep
