#include "ir/ops/ops.hpp"

#include "ir/ops/meaning.hpp"
#include "ir/ops/scaled_product.hpp"

#include <algorithm>
#include <iterator>
#include <type_traits>

namespace lockstep::ir {
namespace {

using in_list = std::span<const element>;
using enum computes_in;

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

constexpr op_info table[] = {
    {op::cast, "astype", same, any_kind, gives::same, cast},
    {op::reinterpret, "reinterpret", same, integers | floats, gives::same, reinterpret},
    {op::negative, "negative", same, numbers, gives::same, by<meaning::negative>},
    {op::abs, "abs", same, any_kind, gives::part, by<meaning::abs>},
    {op::sign, "sign", same, numbers, gives::same, by<meaning::sign>},
    {op::sqrt, "sqrt", inexact, inexacts, gives::same, by<meaning::sqrt>},
    {op::floor, "floor", same, booleans | integers | floats, gives::same, rounded<prim::floor>},
    {op::ceil, "ceil", same, booleans | integers | floats, gives::same, rounded<prim::ceil>},
    {op::trunc, "trunc", same, booleans | integers | floats, gives::same, rounded<prim::trunc>},
    {op::rint, "rint", inexact, inexacts, gives::same, rounded<prim::rint>},
    {op::real, "real", same, any_kind, gives::part, real},
    {op::imag, "imag", same, any_kind, gives::part, imag},
    {op::conj, "conj", number, numbers, gives::same, conj},
    {op::isnan, "isnan", same, any_kind, gives::boolean, by<meaning::isnan>},
    {op::isinf, "isinf", same, any_kind, gives::boolean, by<meaning::isinf>},
    {op::isfinite, "isfinite", same, any_kind, gives::boolean, by<meaning::isfinite>},
    {op::signbit, "signbit", inexact, floats, gives::boolean, by<meaning::signbit>},
    {op::invert, "invert", same, booleans | integers, gives::same, primitive<prim::bit_not>},
    {op::add, "add", same, any_kind, gives::same, by<meaning::add>},
    {op::subtract, "subtract", same, numbers, gives::same, by<meaning::subtract>},
    {op::multiply, "multiply", same, any_kind, gives::same, by<meaning::multiply>},
    {op::divide, "divide", quotient, inexacts, gives::same, by<meaning::divide>},
    {op::floor_divide, "floor_divide", number, integers | floats, gives::same, by<meaning::floor_divide>},
    {op::remainder, "remainder", number, integers | floats, gives::same, by<meaning::remainder>},
    {op::fmod, "fmod", number, integers | floats, gives::same, by<meaning::fmod>},
    {op::minimum, "minimum", same, any_kind, gives::same, by<meaning::minimum>},
    {op::maximum, "maximum", same, any_kind, gives::same, by<meaning::maximum>},
    {op::copysign, "copysign", inexact, floats, gives::same, by<meaning::copysign>},
    {op::bitwise_and, "bitwise_and", same, booleans | integers, gives::same, primitive<prim::bit_and>},
    {op::bitwise_or, "bitwise_or", same, booleans | integers, gives::same, primitive<prim::bit_or>},
    {op::bitwise_xor, "bitwise_xor", same, booleans | integers, gives::same, primitive<prim::bit_xor>},
    {op::left_shift, "left_shift", number, integers, gives::same, by<meaning::left_shift>},
    {op::right_shift, "right_shift", number, integers, gives::same, by<meaning::right_shift>},
    {op::equal, "equal", same, any_kind, gives::boolean, by<meaning::equal>},
    {op::not_equal, "not_equal", same, any_kind, gives::boolean, not_equal},
    {op::less, "less", same, any_kind, gives::boolean, by<meaning::less>},
    {op::less_equal, "less_equal", same, any_kind, gives::boolean, less_equal},
    {op::where, "where", same, any_kind, gives::same, where},
    {op::fma, "fma", inexact, floats, gives::same, primitive<prim::fma>},
    {op::make_complex, "make_complex", inexact, floats, gives::same, make_complex},
    {op::multiply_significand, "multiply_significand", same, inexacts, gives::same, multiply_significand},
    {op::multiply_scale, "multiply_scale", same, inexacts, gives::same, multiply_scale},
    {op::unscale, "unscale", same, inexacts, gives::same, unscaled},
    {op::exp, "exp", inexact, inexacts, gives::same, math<op::exp>},
    {op::exp2, "exp2", inexact, inexacts, gives::same, math<op::exp2>},
    {op::expm1, "expm1", inexact, inexacts, gives::same, math<op::expm1>},
    {op::log, "log", inexact, inexacts, gives::same, math<op::log>},
    {op::log2, "log2", inexact, inexacts, gives::same, math<op::log2>},
    {op::log10, "log10", inexact, inexacts, gives::same, math<op::log10>},
    {op::log1p, "log1p", inexact, inexacts, gives::same, math<op::log1p>},
    {op::sin, "sin", inexact, inexacts, gives::same, math<op::sin>},
    {op::cos, "cos", inexact, inexacts, gives::same, math<op::cos>},
    {op::tan, "tan", inexact, inexacts, gives::same, math<op::tan>},
    {op::asin, "asin", inexact, inexacts, gives::same, math<op::asin>},
    {op::acos, "acos", inexact, inexacts, gives::same, math<op::acos>},
    {op::atan, "atan", inexact, inexacts, gives::same, math<op::atan>},
    {op::sinh, "sinh", inexact, inexacts, gives::same, math<op::sinh>},
    {op::cosh, "cosh", inexact, inexacts, gives::same, math<op::cosh>},
    {op::tanh, "tanh", inexact, inexacts, gives::same, math<op::tanh>},
    {op::asinh, "asinh", inexact, inexacts, gives::same, math<op::asinh>},
    {op::acosh, "acosh", inexact, inexacts, gives::same, math<op::acosh>},
    {op::atanh, "atanh", inexact, inexacts, gives::same, math<op::atanh>},
    {op::erf, "erf", inexact, floats, gives::same, math<op::erf>},
    {op::erfc, "erfc", inexact, floats, gives::same, math<op::erfc>},
    {op::cbrt, "cbrt", inexact, floats, gives::same, math<op::cbrt>},
    {op::pow, "pow", number, numbers, gives::same, by<meaning::pow>},
    {op::atan2, "atan2", inexact, floats, gives::same, math<op::atan2>},
    {op::hypot, "hypot", inexact, floats, gives::same, math<op::hypot>},
    {op::uniform, "uniform", same, floats, gives::same, random<op::uniform>},
    {op::normal, "normal", same, floats, gives::same, random<op::normal>},
    {op::gather, "gather", same, any_kind, gives::same, gathered},
    {op::check, "check", same, booleans, gives::same, check},
    {op::sum, "sum"},
    {op::prod, "prod"},
    {op::prod_significand, "prod_significand"},
    {op::prod_scale, "prod_scale"},
    {op::min, "min"},
    {op::max, "max"},
    {op::all_bits, "all_bits"},
    {op::any_bits, "any_bits"},
    {op::odd_bits, "odd_bits"},
    {op::argmin, "argmin"},
    {op::argmax, "argmax"},
    {op::write, "write"},
    {op::loop, "loop"},
    {op::routine, "routine"},
    {op::result, "result"},
};

static_assert(std::ranges::all_of(table,
                                  [](const op_info& row) { return &row == &table[static_cast<int>(row.code)]; }) &&
                  std::size(table) == static_cast<std::size_t>(op::result) + 1,
              "one row for each operation, in the order of the enumeration");

}  // namespace

const op_info& info(op code) { return table[static_cast<int>(code)]; }

}  // namespace lockstep::ir
