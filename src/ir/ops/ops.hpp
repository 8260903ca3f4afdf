// The operations of the tape. One row of the table in ops.cpp describes each: its name, its types and its meaning.
#pragma once

#include "ir/kernel/builder.hpp"

#include <array>
#include <span>
#include <string_view>

namespace lockstep::ir {

// The functions of the math library, with their numbers of operands.
// clang-format off
#define LOCKSTEP_MATH_FUNCTIONS(X)                                                                           \
  X(exp, 1) X(exp2, 1) X(expm1, 1) X(log, 1) X(log2, 1) X(log10, 1) X(log1p, 1)                              \
  X(sin, 1) X(cos, 1) X(tan, 1) X(asin, 1) X(acos, 1) X(atan, 1)                                             \
  X(sinh, 1) X(cosh, 1) X(tanh, 1) X(asinh, 1) X(acosh, 1) X(atanh, 1) X(erf, 1) X(erfc, 1) X(cbrt, 1)       \
  X(pow, 2) X(atan2, 2) X(hypot, 2)

// The powers that have a formula of their own, with their exponents. See constant_powers.hpp.
#define LOCKSTEP_CONSTANT_POWERS(X)                                                                          \
  X(pow_3, 3) X(pow_4, 4) X(pow_5, 5) X(pow_6, 6) X(pow_7, 7) X(pow_8, 8) X(pow_12, 12)                      \
  X(pow_minus_2, -2) X(pow_minus_3, -3) X(pow_minus_4, -4) X(pow_minus_5, -5) X(pow_minus_6, -6)             \
  X(pow_minus_7, -7) X(pow_minus_8, -8) X(pow_minus_12, -12) X(pow_minus_13, -13) X(pow_minus_14, -14)       \
  X(pow_3_halves, 1.5) X(pow_5_halves, 2.5) X(pow_7_halves, 3.5)                                             \
  X(pow_minus_half, -0.5) X(pow_minus_3_halves, -1.5) X(pow_minus_5_halves, -2.5)

enum class op : std::uint8_t {
  // Elementwise: each element of the result follows from the operands' elements at the same position.
  cast, reinterpret, negative, abs, sign, sqrt, floor, ceil, trunc, rint, real, imag, conj,
  isnan, isinf, isfinite, signbit, invert,
  add, subtract, multiply, divide, floor_divide, remainder, fmod, minimum, maximum, copysign,
  bitwise_and, bitwise_or, bitwise_xor, left_shift, right_shift, equal, not_equal, less, less_equal,
  where, fma, make_complex,
  multiply_significand, multiply_scale, unscale,  ///< see scaled_product.hpp; a scale is as wide as a real part
  exp, exp2, expm1, log, log2, log10, log1p, sin, cos, tan, asin, acos, atan,
  sinh, cosh, tanh, asinh, acosh, atanh, erf, erfc, cbrt, pow, atan2, hypot,
#define LOCKSTEP_NAME(name, exponent) name,
  LOCKSTEP_CONSTANT_POWERS(LOCKSTEP_NAME)
#undef LOCKSTEP_NAME
  uniform, normal,  ///< of an element's number, a uint64 key, and a uint32 iteration and attempt
  gather,  ///< the element that lies as many places past operand 0's as operand 1 says
  shift,   ///< see ir/graph/shift.hpp
  check,   ///< operand 0, a boolean; where that is false, it reports operand 1 to the `fault_cell` at address operand 2
  // Over the axes in the node's `reduced_axes`. The arg forms have each element's position as a second operand.
  // A product of floats has each element's scale there, which is 0 unless it gives only a significand or a scale.
  sum, prod, prod_significand, prod_scale, min, max, all_bits, any_bits, odd_bits, argmin, argmax,
  write,   ///< the value that operand 0 views, with that view replaced by operand 1
  loop,    ///< see `ir::loop`; it has no value of its own
  routine,  ///< see `ir::routine`; nor has it
  result,  ///< value number `index` of the loop or routine that is its operand
};
// clang-format on

/// How many numbers an `op` can hold.
inline constexpr int op_code_count = 1 << 8 * sizeof(op);

/// Host memory that a device can write.
struct fault_cell {
  std::int64_t failed, witness;
};

/// An element inside a kernel. Only a complex one has `im`.
struct element {
  element() = default;
  element(value real) : re(real) {}
  element(value real, value imaginary) : re(real), im(imaginary) {}
  [[nodiscard]] bool is_complex() const { return im.id >= 0; }
  [[nodiscard]] value part(int k) const { return k == 0 ? re : im; }

  value re, im;
};

/// The type that an operation computes in, given the promoted type of its operands.
enum class computes_in : std::uint8_t {
  same,
  number,   ///< booleans count as int8
  inexact,  ///< the smallest floating type that holds it
  quotient  ///< booleans and integers count as float64
};

/// The type of the result, given the type that it was computed in.
enum class gives : std::uint8_t { same, boolean, part };

/// A set of `kind`s.
using kinds = unsigned;
constexpr kinds kind_bit(kind one) { return 1U << static_cast<unsigned>(one); }
inline constexpr kinds booleans = kind_bit(kind::boolean), floats = kind_bit(kind::floating);
inline constexpr kinds integers = kind_bit(kind::signed_integer) | kind_bit(kind::unsigned_integer);
inline constexpr kinds inexacts = floats | kind_bit(kind::complex), numbers = integers | inexacts,
                       any_kind = booleans | numbers;

enum class category : std::uint8_t {
  // The elementwise ones.
  arithmetic,  ///< a few instructions
  function,    ///< of the math library, or a random draw
  lookup,      ///< reads operand 0, its table, at offsets that the other operands decide
  check,
  // The others.
  reduction,
  write,
  call,  ///< a loop or a routine, whose values are the `result` nodes that follow it
  result,
};

struct op_info {
  op code;
  std::string_view name;
  ir::category category;
  computes_in promotion = computes_in::same;
  kinds accepts = any_kind;  ///< of the type that it computes in
  gives result = gives::same;
  /// Elementwise operations only. Writes the result, of type `type`, into the current builder.
  element (*meaning)(std::span<const element> in, dtype type) = nullptr;
};

extern const std::array<const op_info*, op_code_count> rows_by_code;
[[nodiscard]] inline const op_info& info(op code) { return *rows_by_code[static_cast<std::size_t>(code)]; }

/// Whether its result follows from its operands' elements at the same position, and from nothing else.
[[nodiscard]] inline bool is_pointwise(op code) {
  return info(code).category == category::arithmetic || info(code).category == category::function;
}
[[nodiscard]] inline bool is_lookup(op code) { return info(code).category == category::lookup; }
/// Whether each element of its result can be computed alone: it is pointwise, a lookup or a check.
[[nodiscard]] inline bool is_elementwise(op code) { return info(code).meaning != nullptr; }
[[nodiscard]] inline bool is_reduction(op code) { return info(code).category == category::reduction; }
[[nodiscard]] inline bool has_results(op code) { return info(code).category == category::call; }

}  // namespace lockstep::ir
