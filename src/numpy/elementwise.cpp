#include "numpy/elementwise.hpp"

#include <lockstep/array/creation.hpp>
#include <lockstep/array/elementwise.hpp>

#include "numpy/lazy_selection.hpp"
#include "runtime/registry.hpp"
#include "trace/checks.hpp"
#include "trace/primitives.hpp"
#include "trace/promotion.hpp"
#include "trace/recorder.hpp"
#include "trace/shortcut.hpp"

#include <algorithm>
#include <cmath>

namespace lockstep {
namespace arrays {
namespace {

using ir::op;
using operand_list = std::span<const operand* const>;

struct place {
  runtime::device* on = nullptr;
  const ir::layout* shape = nullptr;
  bool is_in_c_order = true;
};

place place_of(const char* call, operand_list operands) {
  place found;
  for (const operand* const each : operands) {
    if (array_in(*each) == nullptr) continue;
    const array_state& state = state_of(call, *array_in(*each));
    if (found.on == nullptr) found = {state.device, state.shape()};
    if (state.device != found.on) require_same_device(call, *found.on, *state.device);
    if (state.shape() != found.shape) found.shape = common_shape(call, found.shape, state.shape());
    found.is_in_c_order = found.is_in_c_order && state.view.layout->is_in_c_order;
  }
  return found.on != nullptr ? found : place{&runtime::state_of(default_device()), ir::dense_layout(shape{})};
}

axis_order order_of(const char* call, operand_list operands, const ir::layout* shape) {
  std::array<const ir::layout*, 3> layouts{};
  std::size_t count = 0;
  for (const operand* const each : operands)
    if (array_in(*each) != nullptr)
      layouts[count++] = ir::broadcast(state_of(call, *array_in(*each)).view.layout, shape);
  return axis_order::of_operands(std::span{layouts}.first(count));
}

array call(op code, std::initializer_list<const operand*> operands, const char* name = nullptr) {
  const recording lock;
  return apply(name != nullptr ? name : ir::info(code).name.data(), code, operands);
}

array call(op code, array a, const char* name = nullptr) {
  const operand only{std::move(a)};
  array result = try_function(code, only);
  if (detail::access::state(result) == nullptr) result = call(code, {&only}, name);
  return result;
}

array arithmetic(op code, const operand& a, const operand& b) {
  array result = try_arithmetic(code, a, b);
  if (detail::access::state(result) == nullptr) result = call(code, {&a, &b});
  return result;
}

std::string negative_power(std::int64_t power) {
  return fmt::format("an integer cannot be raised to the negative power {}; make the base or the exponent a float",
                     power);
}

/// By squaring, which unlike a logarithm keeps i^3 exact.
array whole_power(const array& base, int power) {
  if (power == 1) return base;
  array even = square(whole_power(base, power / 2));
  return power % 2 == 0 ? even : std::move(even) * base;
}

/// Integers have no negative powers. The device finds one in an array, so the error comes when the result is read.
array power_of_integers(const operand& base, const array& exponent) {
  const auto fault = [](std::int64_t power) {
    return std::make_exception_ptr(value_error(fmt::format("ls::pow: {}", negative_power(power))));
  };
  const array valid = check("pow", exponent >= 0, exponent, fault);
  const operand checked = where(valid, exponent, 0);
  return apply("pow", op::pow, {&base, &checked});
}

bool compares(op code, int a, int b) {
  return code == op::equal ? a == b : code == op::not_equal ? a != b : code == op::less ? a < b : a <= b;
}

/// Integers compare exactly, even where no type holds both.
array compare(const char* name, op code, const operand& a, const operand& b) {
  const recording lock;
  const auto type_of = [&](const operand& each) {
    return array_in(each) != nullptr ? sizeless_state_of(name, *array_in(each)).type : natural_type(scalar_in(each));
  };
  const dtype left = type_of(a), right = type_of(b);
  if (!ir::is_integer(left) || !ir::is_integer(right)) return apply(name, code, {&a, &b});

  if (array_in(a) == nullptr || array_in(b) == nullptr) {
    const bool first = array_in(a) == nullptr;
    const int side = beyond(scalar_in(first ? a : b), first ? right : left);
    if (side == 0 || array_in(first ? b : a) == nullptr) return apply(name, code, {&a, &b});
    const array_state& other = state_of(name, *array_in(first ? b : a));
    return filled(name, *other.device, first ? compares(code, side, 0) : compares(code, 0, side), bool_, other.shape(),
                  axis_order::of_operand(other.view.layout));
  }
  if (promote_types(left, right) != float64) return apply(name, code, {&a, &b});
  const operand* const both[] = {&a, &b};
  const bool if_negative = ir::is_signed(left) ? compares(code, -1, 0) : compares(code, 0, -1);
  array negative = *array_in(ir::is_signed(left) ? a : b) < 0;
  return where(std::move(negative), if_negative, apply_as(name, code, both, uint64, bool_));
}

array logical(const char* name, op code, const operand& a, const operand& b) {
  const recording lock;
  const operand* const both[] = {&a, &b};
  return apply_as(name, code, both, bool_, bool_);
}

}  // namespace

term term_for(const char* call, runtime::device& on, const operand& value, dtype type, const ir::layout* shape) {
  if (const array* const held = array_in(value)) {
    array_state& state = state_of(call, *held);
    if (state.type == type) return term::of(state, shape);
    return term::holding(converted(call, state, type, axis_order::of_operand(state.view.layout)), shape);
  }
  const std::array<ir::word, 2> words = words_of(call, scalar_in(value), type);
  if (!ir::is_complex(type)) return term::number(type, words[0]);
  const term parts[] = {term::number(ir::part_type(type), words[0]), term::number(ir::part_type(type), words[1])};
  const ir::layout* const single = ir::dense_layout(lockstep::shape{});
  return term::holding(record(call, on, {.code = op::make_complex, .type = type, .shape = single}, parts), shape);
}

array filled(const char* call, runtime::device& on, const operand& value, dtype type, const ir::layout* shape,
             const axis_order& order) {
  term source = array_in(value) != nullptr ? term::of(state_of(call, *array_in(value)), shape)
                                           : term_for(call, on, value, type, shape);
  return record_in_order(call, on, {.code = op::cast, .type = type, .shape = shape}, {&source, 1}, order);
}

array apply_as(const char* call, op code, operand_list operands, dtype type, dtype result) {
  if (std::optional<array> waiting = apply_lazily(call, code, operands, type, result)) [[unlikely]] {
    for (const operand* const each : operands) consume(*each);
    return *std::move(waiting);
  }
  const place common = place_of(call, operands);
  const auto term_at = [&](std::size_t k) {
    if (k >= operands.size()) return term{};
    return term_for(call, *common.on, *operands[k], code == op::where && k == 0 ? bool_ : type, common.shape);
  };
  term terms[] = {term_at(0), term_at(1), term_at(2)};
  const std::span used{terms, operands.size()};
  const ir::node node{.code = code, .type = result, .shape = common.shape};
  array made = common.is_in_c_order
                   ? record(call, *common.on, node, used)
                   : record_in_order(call, *common.on, node, used, order_of(call, operands, common.shape));
  for (const operand* const each : operands) consume(*each);
  return made;
}

array apply(const char* call, op code, std::initializer_list<const operand*> operands) {
  const operand_list all{operands.begin(), operands.size()};
  dtype type = computing_type(call, code, result_type(call, all.subspan(code == op::where ? 1 : 0)));
  // int16 with uint16 is int32, but float32 holds both.
  const auto is_narrow = [](const operand* each) {
    return array_in(*each) != nullptr && itemsize(array_in(*each)->dtype()) <= 2;
  };
  if (ir::info(code).promotion == ir::computes_in::inexact && std::ranges::all_of(all, is_narrow)) type = float32;
  const ir::gives result = ir::info(code).result;
  return apply_as(call, code, all, type,
                  result == ir::gives::same   ? type
                  : result == ir::gives::part ? ir::part_type(type)
                                              : bool_);
}

}  // namespace arrays

using arrays::call;
using ir::op;

// NOLINTBEGIN(performance-unnecessary-value-param): an operand is made for the call, so taking it by value is free
array operator+(operand a, operand b) { return arrays::arithmetic(op::add, a, b); }
array operator-(operand a, operand b) { return arrays::arithmetic(op::subtract, a, b); }
array operator*(operand a, operand b) { return arrays::arithmetic(op::multiply, a, b); }
array operator/(operand a, operand b) { return arrays::arithmetic(op::divide, a, b); }
array operator%(operand a, operand b) { return call(op::remainder, {&a, &b}); }
array operator&(operand a, operand b) { return call(op::bitwise_and, {&a, &b}); }
array operator|(operand a, operand b) { return call(op::bitwise_or, {&a, &b}); }
array operator^(operand a, operand b) { return call(op::bitwise_xor, {&a, &b}); }
array operator<<(operand a, operand b) { return call(op::left_shift, {&a, &b}); }
array operator>>(operand a, operand b) { return call(op::right_shift, {&a, &b}); }
array operator==(operand a, operand b) { return arrays::compare("equal", op::equal, a, b); }
array operator!=(operand a, operand b) { return arrays::compare("not_equal", op::not_equal, a, b); }
array operator<(operand a, operand b) { return arrays::compare("less", op::less, a, b); }
array operator<=(operand a, operand b) { return arrays::compare("less_equal", op::less_equal, a, b); }
array operator>(operand a, operand b) { return arrays::compare("greater", op::less, b, a); }
array operator>=(operand a, operand b) { return arrays::compare("greater_equal", op::less_equal, b, a); }
array operator-(array a) { return call(op::negative, std::move(a)); }
array operator~(array a) { return call(op::invert, std::move(a)); }
array operator!(array a) { return logical_not(std::move(a)); }

#define LOCKSTEP_UNARY(name) \
  array name(array a) { return call(op::name, std::move(a)); }
#define LOCKSTEP_BINARY(name) \
  array name(operand a, operand b) { return call(op::name, {&a, &b}); }
// clang-format off
LOCKSTEP_UNARY(abs) LOCKSTEP_UNARY(sign) LOCKSTEP_UNARY(sqrt) LOCKSTEP_UNARY(cbrt)
LOCKSTEP_UNARY(floor) LOCKSTEP_UNARY(ceil) LOCKSTEP_UNARY(trunc) LOCKSTEP_UNARY(rint)
LOCKSTEP_UNARY(real) LOCKSTEP_UNARY(imag) LOCKSTEP_UNARY(conj)
LOCKSTEP_UNARY(isnan) LOCKSTEP_UNARY(isinf) LOCKSTEP_UNARY(isfinite) LOCKSTEP_UNARY(signbit)
LOCKSTEP_UNARY(exp) LOCKSTEP_UNARY(exp2) LOCKSTEP_UNARY(expm1)
LOCKSTEP_UNARY(log) LOCKSTEP_UNARY(log2) LOCKSTEP_UNARY(log10) LOCKSTEP_UNARY(log1p)
LOCKSTEP_UNARY(sin) LOCKSTEP_UNARY(cos) LOCKSTEP_UNARY(tan) LOCKSTEP_UNARY(asin) LOCKSTEP_UNARY(acos) LOCKSTEP_UNARY(atan)
LOCKSTEP_UNARY(sinh) LOCKSTEP_UNARY(cosh) LOCKSTEP_UNARY(tanh) LOCKSTEP_UNARY(asinh) LOCKSTEP_UNARY(acosh) LOCKSTEP_UNARY(atanh)
LOCKSTEP_UNARY(erf) LOCKSTEP_UNARY(erfc)
LOCKSTEP_BINARY(hypot) LOCKSTEP_BINARY(floor_divide) LOCKSTEP_BINARY(fmod)
LOCKSTEP_BINARY(minimum) LOCKSTEP_BINARY(maximum)
#undef LOCKSTEP_UNARY
#undef LOCKSTEP_BINARY

    // clang-format on

    array square(array a) {
  return pow(arrays::sizeless_state_of("square", a).type == bool_ ? astype(std::move(a), int8) : std::move(a), 2);
}

array atan2(operand y, operand x) { return call(op::atan2, {&y, &x}); }
array copysign(operand magnitude, operand sign) { return call(op::copysign, {&magnitude, &sign}); }

array logical_not(array a) { return arrays::logical("logical_not", op::bitwise_xor, std::move(a), true); }
array logical_and(operand a, operand b) { return arrays::logical("logical_and", op::bitwise_and, a, b); }
array logical_or(operand a, operand b) { return arrays::logical("logical_or", op::bitwise_or, a, b); }
array logical_xor(operand a, operand b) { return arrays::logical("logical_xor", op::bitwise_xor, a, b); }

array clip(operand a, operand low, operand high) {
  const operand raised = call(op::maximum, {&a, &low}, "clip");
  return call(op::minimum, {&raised, &high}, "clip");
}

array fma(operand a, operand b, operand c) { return call(op::fma, {&a, &b, &c}); }
array where(operand condition, operand if_true, operand if_false) {
  return call(op::where, {&condition, &if_true, &if_false});
}

array make_complex(operand real, operand imag) {
  const arrays::recording lock;
  const operand* const parts[] = {&real, &imag};
  const dtype part =
      arrays::computing_type("make_complex", op::make_complex, arrays::result_type("make_complex", parts));
  return arrays::apply_as("make_complex", op::make_complex, parts, part, promote_types(part, complex64));
}

array pow(operand base, operand exponent) {
  using namespace arrays;
  const recording lock;
  const operand* const both[] = {&base, &exponent};
  const dtype type = computing_type("pow", op::pow, result_type("pow", both));
  if (const array* const powers = array_in(exponent); powers != nullptr && ir::is_integer(type) &&
                                                      ir::is_signed(powers->dtype()) &&
                                                      place_of("pow", both).shape->size > 0) {
    array result = power_of_integers(base, *powers);
    consume(exponent);
    return result;
  }
  if (array_in(exponent) != nullptr || kind_of(scalar_in(exponent)) == ir::kind::complex)
    return apply("pow", op::pow, {&base, &exponent});

  const double power = real_of(scalar_in(exponent));
  if (power < 0 && ir::is_integer(type))
    fail<value_error>("pow", "{}", negative_power(static_cast<std::int64_t>(power)));
  const operand one{1};
  if (power == 2) return apply_as("pow", op::multiply, std::array{both[0], both[0]}, type, type);
  if (power == 0.5) return apply_as("pow", op::sqrt, std::span{both}.first(1), type, type);
  if (power == -1) return apply_as("pow", op::divide, std::array{&one, both[0]}, type, type);
  if (ir::is_complex(type) && array_in(base) != nullptr && power == std::trunc(power) && power != 0 &&
      std::abs(power) < 100) {
    array result = whole_power(astype(*array_in(base), type), static_cast<int>(std::abs(power)));
    consume(base);
    return power < 0 ? 1 / std::move(result) : result;
  }
  return apply_as("pow", op::pow, both, type, type);
}
// NOLINTEND(performance-unnecessary-value-param)

}  // namespace lockstep
