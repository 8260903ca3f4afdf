// Writing elements: the `=` of a view, and the operators that update in place.
#include <lockstep/array/creation.hpp>
#include <lockstep/array/elementwise.hpp>

#include "numpy/elementwise.hpp"
#include "numpy/lazy_selection.hpp"
#include "trace/checks.hpp"
#include "trace/recorder.hpp"
#include "trace/shortcut.hpp"
#include "trace/stored_type.hpp"

namespace lockstep {
namespace {

using namespace arrays;
using ir::op;

/// The value without the leading axes of extent 1 that the target lacks. Throws unless it then broadcasts to the
/// target.
array fitted(const char* call, array_state& value, array_state& target, const ir::layout* shape) {
  require_same_device(call, *target.device, *value.device);
  if (ir::is_complex(value.type) && !ir::is_complex(target.type) && target.type != bool_)
    fail<type_error>(call, "complex numbers cannot be written to an array of {}; take ls::real of them",
                     to_string(target.type));
  const ir::layout* const layout = value.view.layout;
  ir::axis_list axes;
  for (int k = 0; k < layout->rank(); ++k)
    if (layout->shape[k] != 1 || layout->rank() - k <= shape->rank())
      axes.push_back({layout->shape[k], layout->strides[k]});
  const ir::layout* const shorter = axes.size() == layout->rank() ? layout : ir::intern(axes);
  if (ir::broadcast(shorter, shape) == nullptr)
    fail<value_error>(
        call, "a value of shape {} cannot be written to elements of shape {}; each of its extents must be theirs, or 1",
        to_string(layout->shape), to_string(shape->shape));
  return make_view(value, {shorter, value.view.offset});
}

/// Whether the target can take over the value's own node, in place of a copy of it.
bool can_take(const operand& value, array_state& target) {
  array_state* const state = detail::access::state(detail::access::state(value).temporary);
  return state != nullptr && state->handles == 1 && state->now.pending != nullptr &&
         state->now.from == ir::source::node && state->type == target.type &&
         state->view.layout == target.view.layout && state->device == target.device && !target.storage().home &&
         this_thread().innermost == nullptr && state->now.pending->depth() == 0;
}

/// The storage's whole value after the write.
array next_version(const char* call, array_state& target, const operand& value) {
  if (target.covers_storage() && can_take(value, target)) return std::move(detail::access::state(value).temporary);
  array_state* const given = array_in(value) != nullptr ? &state_of(call, *array_in(value)) : nullptr;
  const bool fits = given == nullptr ||
                    (given->shape() == target.shape() && given->type == target.type && given->device == target.device);
  const operand narrowed = fits ? array{} : fitted(call, *given, target, target.shape());
  const operand& source = fits ? value : narrowed;
  const axis_order order = axis_order::of_memory(target.view.layout);
  if (target.covers_storage() || target.size() == 0)
    return filled(call, *target.device, source, target.type, target.shape(), order);

  term terms[] = {term::of(target), term_for(call, *target.device, source, target.type, target.shape())};
  order.permute(terms);
  return record(call, *target.device, {.code = op::write, .type = target.type, .shape = target.storage().now.whole},
                terms);
}

void assign(const char* call, array_state& target, const operand& value) {
  if (target.is_stored_as_another_type()) [[unlikely]] {
    const array stored = stored_elements(target);
    array next = to_stored(target, stored, elements_for(call, value, target, target.shape()));
    consume(value);
    return assign(call, state_of(call, stored), std::move(next));
  }
  array next = next_version(call, target, value);
  consume(value);
  if (target.size() > 0) replace_version(target.storage(), std::move(next));
}

void compute_and_assign(const char* call, op code, const array& target, const operand& value) {
  const operand old{target};
  array result = apply(call, code, {&old, &value});
  if (!ir::casts_within_kind(result.dtype(), target.dtype()))
    fail<type_error>(call,
                     "the result is {}, and cannot be written to the array of {}; write a = a op b to get a new array",
                     to_string(result.dtype()), to_string(target.dtype()));
  if (update_lazily(call, target, result)) return;
  array_state& state = state_of(call, target);
  if (const ir::layout* const made = state_of(call, result).shape(); made != state.shape())
    fail<value_error>(
        call,
        "the result has shape {}, and cannot be written to the array of shape {}; write a = a op b to get a new array",
        to_string(made->shape), to_string(state.shape()->shape));
  assign(call, state, std::move(result));
}

// NOLINTBEGIN(bugprone-return-const-ref-from-parameter): the target is an operator's *this
const array& update(const char* call, op code, const array& target, const operand& value) {
  if (try_update(code, target, value)) return target;
  const recording lock;
  array_state& state = sizeless_state_of(call, target);
  require_writable(call, state);
  write_atomically(*state.device, [&] { compute_and_assign(call, code, target, value); });
  return target;
}
// NOLINTEND(bugprone-return-const-ref-from-parameter)

}  // namespace

array arrays::to_stored(array_state& state, const array& old, array value) {
  const postponement until_used;
  // A write by a mask passes every element through here, and must leave the bytes of the others as they are.
  if (state.type == bool_) return where(value == (old != 0), old, value);
  return is_imaginary(state) ? make_complex(real(old), std::move(value)) : make_complex(std::move(value), imag(old));
}

array arrays::elements_for(const char* call, const operand& value, array_state& target, const ir::layout* shape) {
  if (array_in(value) == nullptr)
    return filled(call, *target.device, value, target.type, ir::dense_layout(lockstep::shape{}));
  const array given = fitted(call, state_of(call, *array_in(value)), target, shape);
  return given.dtype() == target.type ? given : astype(given, target.type);
}

// NOLINTBEGIN(performance-unnecessary-value-param, *-unconventional-assign-operator)
const view& view::operator=(operand value) const {
  constexpr const char* call = "view::operator=";
  if (detail::access::state(*this) == nullptr)
    fail<value_error>(call,
                      "the view was moved from, as by std::swap; keep views as ls::array to swap their names, and use "
                      "ls::copy to swap elements");
  const recording lock;
  array_state& state = state_of(call, *this);
  if (try_write(state, state.view, value)) return *this;
  require_writable(call, state);
  // Counting a lazy selection may compile, which must not hold up other threads.
  if (const array* const given = array_in(value)) static_cast<void>(state_of(call, *given));
  write_atomically(*state.device, [&] { assign(call, state, value); });
  return *this;
}

const array& array::operator+=(operand b) const { return update("array::operator+=", op::add, *this, b); }
const array& array::operator-=(operand b) const { return update("array::operator-=", op::subtract, *this, b); }
const array& array::operator*=(operand b) const { return update("array::operator*=", op::multiply, *this, b); }
const array& array::operator/=(operand b) const { return update("array::operator/=", op::divide, *this, b); }
const array& array::operator%=(operand b) const { return update("array::operator%=", op::remainder, *this, b); }
const array& array::operator&=(operand b) const { return update("array::operator&=", op::bitwise_and, *this, b); }
const array& array::operator|=(operand b) const { return update("array::operator|=", op::bitwise_or, *this, b); }
const array& array::operator^=(operand b) const { return update("array::operator^=", op::bitwise_xor, *this, b); }
const array& array::operator<<=(operand b) const { return update("array::operator<<=", op::left_shift, *this, b); }
const array& array::operator>>=(operand b) const { return update("array::operator>>=", op::right_shift, *this, b); }
// NOLINTEND(performance-unnecessary-value-param, *-unconventional-assign-operator)

}  // namespace lockstep
