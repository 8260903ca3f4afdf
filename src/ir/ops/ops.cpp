#include "ir/ops/ops.hpp"

#include "ir/ops/constant_powers.hpp"
#include "ir/ops/meaning.hpp"
#include "ir/ops/scaled_product.hpp"

#include <algorithm>
#include <iterator>
#include <type_traits>

namespace lockstep::ir {
namespace {

using in_list = std::span<const element>;
using enum computes_in;
using category::arithmetic, category::lookup, category::reduction;

/// Adapts a function of one or two elements, or of their real parts, to a row.
template <auto f>
element by(in_list in, dtype) {
  if constexpr (std::is_invocable_v<decltype(f), element>)
    return f(in[0]);
  else if constexpr (std::is_invocable_v<decltype(f), value>)
    return f(in[0].re);
  else if constexpr (std::is_invocable_v<decltype(f), element, element>)
    return f(in[0], in[1]);
  else
    return f(in[0].re, in[1].re);
}

template <prim code>
element primitive(in_list in, dtype type) {
  const auto operand = [&](std::size_t k) { return k < in.size() ? in[k].re : value{}; };
  return emit(code, type, {operand(0), operand(1), operand(2)});
}

/// Integers are whole already.
template <prim code>
element rounded(in_list in, dtype type) {
  const auto round = [&](value part) { return is_inexact(type) ? emit(code, part.type, {part}) : part; };
  return in[0].is_complex() ? element{round(in[0].re), round(in[0].im)} : round(in[0].re);
}

template <op code>
element math(in_list in, dtype) {
  if (in[0].is_complex()) return meaning::complex_math(code, in[0]);
  return in.size() == 1 ? meaning::math(code, {in[0].re}) : meaning::math(code, {in[0].re, in[1].re});
}

template <int halves>
element power(in_list in, dtype) {
  return meaning::constant_power(in[0].re, halves / 2.0);
}

template <op code>
element random(in_list in, dtype type) {
  return meaning::random(code, type, in[0].re, in[1].re, in[2].re, in[3].re);
}

element cast(in_list in, dtype type) { return meaning::cast(in[0], type); }
element reinterpret(in_list in, dtype type) { return bit_cast(type, in[0].re); }
element real(in_list in, dtype) { return in[0].re; }
element imag(in_list in, dtype type) { return in[0].is_complex() ? in[0].im : constant(type, 0); }
element conj(in_list in, dtype) { return in[0].is_complex() ? element{in[0].re, -in[0].im} : in[0]; }
element make_complex(in_list in, dtype) { return {in[0].re, in[1].re}; }
element multiply_significand(in_list in, dtype) { return scaled_product(in[0], in[1], int32).significand; }
element multiply_scale(in_list in, dtype type) { return scaled_product(in[0], in[1], type).scale; }
element unscaled(in_list in, dtype) { return unscale(in[0], in[1].re); }
element where(in_list in, dtype) { return meaning::where(in[0].re, in[1], in[2]); }
/// Whoever supplies operand 0 has applied the offset.
element gathered(in_list in, dtype) { return in[0]; }
element check(in_list in, dtype) {
  emit(prim::report_unless, bool_, {in[0].re, in[1].re, in[2].re});
  return in[0];
}
element not_equal(in_list in, dtype) { return !meaning::equal(in[0], in[1]); }
element less_equal(in_list in, dtype) {
  return in[0].is_complex() ? meaning::less(in[0], in[1]) | meaning::equal(in[0], in[1]) : in[0].re <= in[1].re;
}

constexpr op_info rows[] = {
    {op::cast, "astype", arithmetic, same, any_kind, gives::same, cast},
    {op::reinterpret, "reinterpret", arithmetic, same, integers | floats, gives::same, reinterpret},
    {op::negative, "negative", arithmetic, same, numbers, gives::same, by<meaning::negative>},
    {op::abs, "abs", arithmetic, same, any_kind, gives::part, by<meaning::abs>},
    {op::sign, "sign", arithmetic, same, numbers, gives::same, by<meaning::sign>},
    {op::sqrt, "sqrt", arithmetic, inexact, inexacts, gives::same, by<meaning::sqrt>},
    {op::floor, "floor", arithmetic, same, booleans | integers | floats, gives::same, rounded<prim::floor>},
    {op::ceil, "ceil", arithmetic, same, booleans | integers | floats, gives::same, rounded<prim::ceil>},
    {op::trunc, "trunc", arithmetic, same, booleans | integers | floats, gives::same, rounded<prim::trunc>},
    {op::rint, "rint", arithmetic, inexact, inexacts, gives::same, rounded<prim::rint>},
    {op::real, "real", arithmetic, same, any_kind, gives::part, real},
    {op::imag, "imag", arithmetic, same, any_kind, gives::part, imag},
    {op::conj, "conj", arithmetic, number, numbers, gives::same, conj},
    {op::isnan, "isnan", arithmetic, same, any_kind, gives::boolean, by<meaning::isnan>},
    {op::isinf, "isinf", arithmetic, same, any_kind, gives::boolean, by<meaning::isinf>},
    {op::isfinite, "isfinite", arithmetic, same, any_kind, gives::boolean, by<meaning::isfinite>},
    {op::signbit, "signbit", arithmetic, inexact, floats, gives::boolean, by<meaning::signbit>},
    {op::invert, "invert", arithmetic, same, booleans | integers, gives::same, primitive<prim::bit_not>},
    {op::add, "add", arithmetic, same, any_kind, gives::same, by<meaning::add>},
    {op::subtract, "subtract", arithmetic, same, numbers, gives::same, by<meaning::subtract>},
    {op::multiply, "multiply", arithmetic, same, any_kind, gives::same, by<meaning::multiply>},
    {op::divide, "divide", arithmetic, quotient, inexacts, gives::same, by<meaning::divide>},
    {op::floor_divide, "floor_divide", arithmetic, number, integers | floats, gives::same, by<meaning::floor_divide>},
    {op::remainder, "remainder", arithmetic, number, integers | floats, gives::same, by<meaning::remainder>},
    {op::fmod, "fmod", arithmetic, number, integers | floats, gives::same, by<meaning::fmod>},
    {op::minimum, "minimum", arithmetic, same, any_kind, gives::same, by<meaning::minimum>},
    {op::maximum, "maximum", arithmetic, same, any_kind, gives::same, by<meaning::maximum>},
    {op::copysign, "copysign", arithmetic, inexact, floats, gives::same, by<meaning::copysign>},
    {op::bitwise_and, "bitwise_and", arithmetic, same, booleans | integers, gives::same, primitive<prim::bit_and>},
    {op::bitwise_or, "bitwise_or", arithmetic, same, booleans | integers, gives::same, primitive<prim::bit_or>},
    {op::bitwise_xor, "bitwise_xor", arithmetic, same, booleans | integers, gives::same, primitive<prim::bit_xor>},
    {op::left_shift, "left_shift", arithmetic, number, integers, gives::same, by<meaning::left_shift>},
    {op::right_shift, "right_shift", arithmetic, number, integers, gives::same, by<meaning::right_shift>},
    {op::equal, "equal", arithmetic, same, any_kind, gives::boolean, by<meaning::equal>},
    {op::not_equal, "not_equal", arithmetic, same, any_kind, gives::boolean, not_equal},
    {op::less, "less", arithmetic, same, any_kind, gives::boolean, by<meaning::less>},
    {op::less_equal, "less_equal", arithmetic, same, any_kind, gives::boolean, less_equal},
    {op::where, "where", arithmetic, same, any_kind, gives::same, where},
    {op::fma, "fma", arithmetic, inexact, floats, gives::same, primitive<prim::fma>},
    {op::make_complex, "make_complex", arithmetic, inexact, floats, gives::same, make_complex},
    {op::multiply_significand, "multiply_significand", arithmetic, same, inexacts, gives::same, multiply_significand},
    {op::multiply_scale, "multiply_scale", arithmetic, same, inexacts, gives::same, multiply_scale},
    {op::unscale, "unscale", arithmetic, same, inexacts, gives::same, unscaled},
    {op::exp, "exp", category::function, inexact, inexacts, gives::same, math<op::exp>},
    {op::exp2, "exp2", category::function, inexact, inexacts, gives::same, math<op::exp2>},
    {op::expm1, "expm1", category::function, inexact, inexacts, gives::same, math<op::expm1>},
    {op::log, "log", category::function, inexact, inexacts, gives::same, math<op::log>},
    {op::log2, "log2", category::function, inexact, inexacts, gives::same, math<op::log2>},
    {op::log10, "log10", category::function, inexact, inexacts, gives::same, math<op::log10>},
    {op::log1p, "log1p", category::function, inexact, inexacts, gives::same, math<op::log1p>},
    {op::sin, "sin", category::function, inexact, inexacts, gives::same, math<op::sin>},
    {op::cos, "cos", category::function, inexact, inexacts, gives::same, math<op::cos>},
    {op::tan, "tan", category::function, inexact, inexacts, gives::same, math<op::tan>},
    {op::asin, "asin", category::function, inexact, inexacts, gives::same, math<op::asin>},
    {op::acos, "acos", category::function, inexact, inexacts, gives::same, math<op::acos>},
    {op::atan, "atan", category::function, inexact, inexacts, gives::same, math<op::atan>},
    {op::sinh, "sinh", category::function, inexact, inexacts, gives::same, math<op::sinh>},
    {op::cosh, "cosh", category::function, inexact, inexacts, gives::same, math<op::cosh>},
    {op::tanh, "tanh", category::function, inexact, inexacts, gives::same, math<op::tanh>},
    {op::asinh, "asinh", category::function, inexact, inexacts, gives::same, math<op::asinh>},
    {op::acosh, "acosh", category::function, inexact, inexacts, gives::same, math<op::acosh>},
    {op::atanh, "atanh", category::function, inexact, inexacts, gives::same, math<op::atanh>},
    {op::erf, "erf", category::function, inexact, floats, gives::same, math<op::erf>},
    {op::erfc, "erfc", category::function, inexact, floats, gives::same, math<op::erfc>},
    {op::cbrt, "cbrt", category::function, inexact, floats, gives::same, math<op::cbrt>},
    {op::pow, "pow", category::function, number, numbers, gives::same, by<meaning::pow>},
    {op::atan2, "atan2", category::function, inexact, floats, gives::same, math<op::atan2>},
    {op::hypot, "hypot", category::function, inexact, floats, gives::same, math<op::hypot>},
#define LOCKSTEP_ROW(name, exponent) \
  {op::name, #name, category::function, same, floats, gives::same, power<static_cast<int>(2 * (exponent))>},
    // clang-format off
    LOCKSTEP_CONSTANT_POWERS(LOCKSTEP_ROW)
#undef LOCKSTEP_ROW
    // clang-format on
    {op::uniform, "uniform", category::function, same, floats, gives::same, random<op::uniform>},
    {op::normal, "normal", category::function, same, floats, gives::same, random<op::normal>},
    {op::gather, "gather", lookup, same, any_kind, gives::same, gathered},
    {op::shift, "shift", lookup, same, any_kind, gives::same, gathered},
    {op::check, "check", category::check, same, booleans, gives::same, check},
    {op::sum, "sum", reduction},
    {op::prod, "prod", reduction},
    {op::prod_significand, "prod_significand", reduction},
    {op::prod_scale, "prod_scale", reduction},
    {op::min, "min", reduction},
    {op::max, "max", reduction},
    {op::all_bits, "all_bits", reduction},
    {op::any_bits, "any_bits", reduction},
    {op::odd_bits, "odd_bits", reduction},
    {op::argmin, "argmin", reduction},
    {op::argmax, "argmax", reduction},
    {op::write, "write", category::write},
    {op::loop, "loop", category::call},
    {op::routine, "routine", category::call},
    {op::result, "result", category::result},
};

}  // namespace

constexpr std::array<const op_info*, op_code_count> rows_by_code = [] {
  std::array<const op_info*, op_code_count> table{};
  for (const op_info& row : rows) table.at(static_cast<std::size_t>(row.code)) = &row;
  return table;
}();
static_assert(std::ranges::find(rows_by_code, nullptr) - rows_by_code.begin() == std::ssize(rows),
              "each operation has one row");

}  // namespace lockstep::ir
