// The public elementwise functions and operators.
#include <lockstep/array/creation.hpp>
#include <lockstep/array/elementwise.hpp>

#include "ir/ops/constant_powers.hpp"
#include "numpy/elementwise.hpp"
#include "trace/checks.hpp"
#include "trace/primitives.hpp"
#include "trace/promotion.hpp"
#include "trace/recorder.hpp"
#include "trace/shortcut.hpp"

#include <cmath>

namespace lockstep {
namespace {

using namespace arrays;
using ir::op;

array call(op code, std::initializer_list<const operand*> operands, const char* name = nullptr) {
  const recording lock;
  return apply(name != nullptr ? name : ir::info(code).name.data(), code, operands);
}

array call(op code, array a) {
  const operand only{std::move(a)};
  array result = try_function(code, only);
  if (detail::access::state(result) == nullptr) result = call(code, {&only});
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

/// The result of a comparison whose left operand is known to be the smaller one, or the greater one.
bool compare_unequal(op code, bool left_is_smaller) {
  return code == op::not_equal || (code != op::equal && left_is_smaller);
}

/// Integers compare exactly, even where no type holds both.
array compare(const char* name, op code, const operand& a, const operand& b) {
  if (array result = try_arithmetic(code, a, b); detail::access::state(result) != nullptr) return result;
  const recording lock;
  const auto type_of = [&](const operand& each) {
    return array_in(each) != nullptr ? sizeless_state_of(name, *array_in(each)).type : natural_type(scalar_in(each));
  };
  const dtype left = type_of(a), right = type_of(b);
  if (!ir::is_integer(left) || !ir::is_integer(right)) return apply(name, code, {&a, &b});

  if (array_in(a) == nullptr || array_in(b) == nullptr) {
    const bool number_is_left = array_in(a) == nullptr;
    const array* const elements = array_in(number_is_left ? b : a);
    const int side = number_is_left ? beyond(scalar_in(a), right) : beyond(scalar_in(b), left);
    if (side == 0 || elements == nullptr) return apply(name, code, {&a, &b});
    const array_state& other = state_of(name, *elements);
    return filled(name, *other.device, compare_unequal(code, number_is_left ? side < 0 : side > 0), bool_,
                  other.shape(), axis_order::of_operand(other.view.layout));
  }
  if (promote_types(left, right) != float64) return apply(name, code, {&a, &b});
  const operand* const both[] = {&a, &b};
  const bool if_negative = compare_unequal(code, ir::is_signed(left));
  array negative = *array_in(ir::is_signed(left) ? a : b) < 0;
  return where(std::move(negative), if_negative, apply_as(name, code, both, uint64, bool_));
}

array logical(const char* name, op code, const operand& a, const operand& b) {
  const recording lock;
  const operand* const both[] = {&a, &b};
  return apply_as(name, code, both, bool_, bool_);
}

}  // namespace

// NOLINTBEGIN(performance-unnecessary-value-param): an operand is made for the call, so taking it by value is free
array operator+(operand a, operand b) { return arithmetic(op::add, a, b); }
array operator-(operand a, operand b) { return arithmetic(op::subtract, a, b); }
array operator*(operand a, operand b) { return arithmetic(op::multiply, a, b); }
array operator/(operand a, operand b) { return arithmetic(op::divide, a, b); }
array operator%(operand a, operand b) { return arithmetic(op::remainder, a, b); }
array operator&(operand a, operand b) { return arithmetic(op::bitwise_and, a, b); }
array operator|(operand a, operand b) { return arithmetic(op::bitwise_or, a, b); }
array operator^(operand a, operand b) { return arithmetic(op::bitwise_xor, a, b); }
array operator<<(operand a, operand b) { return arithmetic(op::left_shift, a, b); }
array operator>>(operand a, operand b) { return arithmetic(op::right_shift, a, b); }
array operator==(operand a, operand b) { return compare("equal", op::equal, a, b); }
array operator!=(operand a, operand b) { return compare("not_equal", op::not_equal, a, b); }
array operator<(operand a, operand b) { return compare("less", op::less, a, b); }
array operator<=(operand a, operand b) { return compare("less_equal", op::less_equal, a, b); }
array operator>(operand a, operand b) { return compare("greater", op::less, b, a); }
array operator>=(operand a, operand b) { return compare("greater_equal", op::less_equal, b, a); }
array operator-(array a) { return call(op::negative, std::move(a)); }
array operator~(array a) { return call(op::invert, std::move(a)); }
array operator!(array a) { return logical_not(std::move(a)); }

array square(array a) {
  return pow(sizeless_state_of("square", a).type == bool_ ? astype(std::move(a), int8) : std::move(a), 2);
}

array atan2(operand y, operand x) { return call(op::atan2, {&y, &x}); }
array copysign(operand magnitude, operand sign) { return call(op::copysign, {&magnitude, &sign}); }

array logical_not(array a) { return logical("logical_not", op::bitwise_xor, std::move(a), true); }
array logical_and(operand a, operand b) { return logical("logical_and", op::bitwise_and, a, b); }
array logical_or(operand a, operand b) { return logical("logical_or", op::bitwise_or, a, b); }
array logical_xor(operand a, operand b) { return logical("logical_xor", op::bitwise_xor, a, b); }

array clip(operand a, operand low, operand high) {
  const operand raised = call(op::maximum, {&a, &low}, "clip");
  return call(op::minimum, {&raised, &high}, "clip");
}

array fma(operand a, operand b, operand c) { return call(op::fma, {&a, &b, &c}); }
array where(operand condition, operand if_true, operand if_false) {
  array result = try_where(condition, if_true, if_false);
  if (detail::access::state(result) == nullptr) result = call(op::where, {&condition, &if_true, &if_false});
  return result;
}

array make_complex(operand real, operand imag) {
  const recording lock;
  const operand* const parts[] = {&real, &imag};
  const dtype part = computing_type("make_complex", op::make_complex, result_type("make_complex", parts));
  return apply_as("make_complex", op::make_complex, parts, part, promote_types(part, complex64));
}

array pow(operand base, operand exponent) {
  const recording lock;
  const operand* const both[] = {&base, &exponent};
  const dtype type = computing_type("pow", op::pow, result_type("pow", both));
  const array* const powers = array_in(exponent);
  if (powers != nullptr && ir::is_integer(type) && ir::is_signed(powers->dtype()) &&
      result_shape("pow", both)->size > 0) {
    array result = power_of_integers(base, *powers);
    consume(exponent);
    return result;
  }
  if (powers != nullptr || kind_of(scalar_in(exponent)) == ir::kind::complex)
    return apply("pow", op::pow, {&base, &exponent});

  const double power = real_of(scalar_in(exponent));
  if (power < 0 && ir::is_integer(type))
    fail<value_error>("pow", "{}", negative_power(static_cast<std::int64_t>(power)));
  const operand one{1};
  if (power == 2 && array_in(base) != nullptr && array_in(base)->dtype() == type)
    return arithmetic(op::multiply, base, base);
  if (power == 2) return apply_as("pow", op::multiply, std::array{both[0], both[0]}, type, type);
  if (power == 0.5) return apply_as("pow", op::sqrt, std::span{both}.first(1), type, type);
  if (power == -1) return apply_as("pow", op::divide, std::array{&one, both[0]}, type, type);
  if (const std::optional<op> formula = ir::constant_power(power); formula && ir::is_float(type))
    return apply_as("pow", *formula, std::span{both}.first(1), type, type);
  const bool is_small_integer = power == std::trunc(power) && power != 0 && std::abs(power) < 100;  // as in NumPy
  if (ir::is_complex(type) && array_in(base) != nullptr && is_small_integer) {
    array result = whole_power(astype(*array_in(base), type), static_cast<int>(std::abs(power)));
    consume(base);
    return power < 0 ? 1 / std::move(result) : result;
  }
  return apply_as("pow", op::pow, both, type, type);
}

#define LOCKSTEP_UNARY(name) \
  array name(array a) { return call(op::name, std::move(a)); }
#define LOCKSTEP_BINARY(name) \
  array name(operand a, operand b) { return arithmetic(op::name, a, b); }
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
// NOLINTEND(performance-unnecessary-value-param)

}  // namespace lockstep
