#include "ir/kernel/procedure.hpp"

#include <lockstep/error.hpp>

#include <fmt/format.h>

namespace lockstep::ir {
namespace {

value add(const instruction& next) { return builder::current().add(next); }
memory_space space_of(value address) { return builder::current()[address].space; }

void expect(bool holds, const char* rule) {
  if (!holds) throw internal_error(fmt::format("kernel IR: {}", rule));
}

/// Gives a literal the type that anything else must have already.
value typed(dtype type, value a) {
  expect(a.id < 0 || a.type == type, "an operand has the wrong type");
  return a.id < 0 ? constant(type, a.literal) : a;
}

value as_offset(value a) {
  expect(a.id < 0 || (is_integer(a.type) && !is_vector(a)), "an offset must be one integer");
  return a.id < 0 ? typed(int32, a) : a;
}

void write_to(prim code, value address, value offset, value content) {
  add({.code = code,
       .type = address.type,
       .is_vector = is_vector(content),
       .in = operands({address, as_offset(offset), content})});
}

void add_scope(prim code, value condition, const scope_body& body) {
  builder::current().open({.code = code, .in = operands({condition})});
  body();
  builder::current().close();
}

void add_branch(prim code, value condition, const scope_body& then, const scope_body& otherwise) {
  expect(condition.id >= 0 && condition.type == bool_ && !is_vector(condition), "a condition must be one boolean");
  if (is_constant(condition, 1)) return then();
  if (is_constant(condition, 0)) {
    if (otherwise) otherwise();
    return;
  }
  add_scope(code, condition, then);
  if (otherwise) add_scope(prim::otherwise, {}, otherwise);
}

pointer add_array(prim code, memory_space space, dtype element, int count, const char* name) {
  return {add({.code = code, .type = element, .space = space, .immediate = static_cast<word>(count), .name = name})};
}

value add_atomic(prim code, pointer target, value first, value second = {}) {
  expect(target.type() == uint32 || target.type() == uint64, "an atomic operation takes uint32 or uint64");
  return emit(code, target.type(), {target.address, typed(target.type(), first), second});
}

}  // namespace

std::string to_string(const kernel_module& module) {
  std::string text;
  for (const procedure& each : module.procedures) {
    const std::string shape =
        each.threads > 0 ? fmt::format("{} threads", each.threads) : fmt::format("{} lanes", module.lanes);
    text += fmt::format("procedure {}, {}\n{}", each.name, shape, to_string(each.body));
  }
  return text;
}

place::operator value() const {
  if (offset_.id >= 0) return emit(prim::read, base_.type, {base_, offset_});
  return add({.code = prim::get, .type = base_.type, .is_vector = is_vector(base_), .in = operands({base_})});
}

void place::operator=(value content) const {
  content = typed(base_.type, content);
  expect(is_vector(base_) || !is_vector(content), "a vector does not fit in the place of a scalar");
  if (offset_.id >= 0) return write_to(prim::write, base_, offset_, content);
  emit(prim::set, base_.type, {base_, is_vector(base_) ? broadcast(content) : content});
}

pointer pointer::as(dtype element) const {
  if (element == type()) return *this;
  return {add({.code = prim::as_pointer, .type = element, .space = space_of(address), .in = operands({address})})};
}

pointer pointer::operator+(value offset) const {
  offset = as_offset(offset);
  if (is_constant(offset, 0)) return *this;
  return {add({.code = prim::advance, .type = type(), .space = space_of(address), .in = operands({address, offset})})};
}

place pointer::operator[](value offset) const { return {address, as_offset(offset)}; }

value pointer::read_constant(value offset) const {
  return emit(prim::read_constant, type(), {address, as_offset(offset)});
}

value pointer::read_vector(value offset) const {
  return add({.code = prim::read, .type = type(), .is_vector = true, .in = operands({address, as_offset(offset)})});
}

void pointer::write_vector(value offset, value content) const {
  write_to(prim::write, address, offset, broadcast(typed(type(), content)));
}

void pointer::stream_vector(value offset, value content) const {
  write_to(prim::stream, address, offset, broadcast(typed(type(), content)));
}

value procedure_builder::parameter(dtype type, const char* name, memory_space space) {
  made_.parameters.push_back(
      {.code = prim::parameter, .type = type, .space = space, .immediate = made_.parameters.size(), .name = name});
  return builder_.add(made_.parameters.back());
}

int procedure_builder::finish() {
  made_.body = builder_.finish({});
  module_.procedures.push_back(std::move(made_));
  return static_cast<int>(module_.procedures.size()) - 1;
}

value lane_index(dtype type) { return add({.code = prim::lane_index, .type = type, .is_vector = true}); }

range::iterator range::begin() const {
  const dtype type = from.id >= 0 ? from.type : to.id >= 0 ? to.type : int32;
  return {builder::current().open({.code = prim::range,
                                   .type = type,
                                   .in = operands({typed(type, from), typed(type, to), typed(type, step)}),
                                   .immediate = static_cast<word>(unroll),
                                   .name = "i"})};
}

void range::iterator::operator++() {
  builder::current().close();
  index = {};
}

void when(value condition, const scope_body& then, const scope_body& otherwise) {
  add_branch(prim::branch, condition, then, otherwise);
}

void when_rarely(value condition, const scope_body& then, const scope_body& otherwise) {
  add_branch(prim::rare_branch, condition, then, otherwise);
}

void forever(const scope_body& body) { add_scope(prim::forever, {}, body); }

void invoke_procedure(int number, std::initializer_list<value> arguments) {
  const procedure& callee = builder::current().module()->procedures.at(number);
  expect(arguments.size() == callee.parameters.size() && arguments.size() <= instruction{}.in.size(),
         "a procedure is invoked with one argument for each parameter, and at most four");
  emit(prim::invoke, bool_, arguments, number);
}

place variable(value initial, const char* name) {
  expect(initial.id >= 0, "a variable takes its type from its first value, which cannot be a literal");
  const value made = add({.code = prim::variable,
                          .type = initial.type,
                          .is_vector = is_vector(initial),
                          .in = operands({initial}),
                          .name = name});
  return {made, {}};
}

pointer local_array(dtype element, int count, const char* name) {
  return add_array(prim::local_array, memory_space::local, element, count, name);
}

pointer shared_array(dtype element, int count, const char* name) {
  return add_array(prim::shared_array, memory_space::shared, element, count, name);
}

pointer pointer_at(dtype element, value address) {
  return {add({.code = prim::as_pointer,
               .type = element,
               .space = memory_space::global,
               .in = operands({typed(uint64, address)})})};
}

void copy_aligned(pointer to, pointer from, int count) {
  emit(prim::copy_aligned, to.type(), {to.address, typed(to.type(), from.address)}, count);
}

value broadcast(value a) {
  if (builder::current().module()->lanes == 1 || is_vector(a)) return a;
  return add({.code = prim::broadcast, .type = a.type, .is_vector = true, .in = operands({a})});
}

value any_lane(value mask) { return is_vector(mask) ? emit(prim::any, bool_, {mask}) : mask; }

value shuffle_xor(value a, value bits) { return emit(prim::shuffle_xor, a.type, {a, typed(int32, bits)}); }

value shuffle_by(value a, int distance) {
  if (distance == 0) return a;
  return emit(distance < 0 ? prim::shuffle_up : prim::shuffle_down, a.type, {a, constant(int32, std::abs(distance))});
}

value atomic_add(pointer target, value amount) { return add_atomic(prim::atomic_add, target, amount); }
value atomic_max(pointer target, value candidate) { return add_atomic(prim::atomic_max, target, candidate); }

value atomic_compare_exchange(pointer target, value expected, value desired) {
  return add_atomic(prim::atomic_compare_exchange, target, expected, typed(target.type(), desired));
}

value unpack_word(dtype type, value bits) {
  return is_float(type) ? bit_cast(type, convert(unsigned_type(bytes_of(type)), bits)) : convert(type, bits);
}

}  // namespace lockstep::ir
