// The math library's vocabulary (<lockstep/detail/number.hpp>) for symbolic numbers: running one of its templates
// on them writes that function into the current builder.
#pragma once

#include <lockstep/detail/number.hpp>

#include "ir/kernel/builder.hpp"

#include <concepts>
#include <tuple>
#include <type_traits>

namespace lockstep::detail::math {

template <class T>
struct sym {
  sym() = default;
  explicit sym(ir::value written) : v(written) {}
  template <class Constant>
    requires std::is_arithmetic_v<Constant>
  sym(Constant number) : v(ir::constant_bits(dtype_of<T>, ir::to_word(static_cast<T>(number)))) {}

  // As friends, these convert a plain constant in any position.
  friend sym operator+(sym a, sym b) { return sym{a.v + b.v}; }
  friend sym operator-(sym a, sym b) { return sym{a.v - b.v}; }
  friend sym operator*(sym a, sym b) { return sym{a.v * b.v}; }
  friend sym operator/(sym a, sym b) { return sym{a.v / b.v}; }
  friend sym operator&(sym a, sym b) { return sym{a.v & b.v}; }
  friend sym operator|(sym a, sym b) { return sym{a.v | b.v}; }
  friend sym operator^(sym a, sym b) { return sym{a.v ^ b.v}; }
  friend sym operator<<(sym a, sym b) { return sym{a.v << b.v}; }
  friend sym operator>>(sym a, sym b) { return sym{a.v >> b.v}; }
  friend sym operator-(sym a) { return sym{-a.v}; }
  friend sym operator~(sym a) { return sym{~a.v}; }
  friend sym operator!(sym a) { return sym{!a.v}; }
  friend sym<bool> operator==(sym a, sym b) { return sym<bool>{a.v == b.v}; }
  friend sym<bool> operator!=(sym a, sym b) { return sym<bool>{a.v != b.v}; }
  friend sym<bool> operator<(sym a, sym b) { return sym<bool>{a.v < b.v}; }
  friend sym<bool> operator<=(sym a, sym b) { return sym<bool>{a.v <= b.v}; }
  friend sym<bool> operator>(sym a, sym b) { return sym<bool>{a.v > b.v}; }
  friend sym<bool> operator>=(sym a, sym b) { return sym<bool>{a.v >= b.v}; }
  friend sym fma(sym a, sym b, sym c) { return apply(ir::prim::fma, a, b, c); }
  friend sym sqrt(sym a) { return apply(ir::prim::sqrt, a); }
  friend sym abs(sym a) { return apply(ir::prim::abs, a); }
  friend sym floor(sym a) { return apply(ir::prim::floor, a); }
  friend sym trunc(sym a) { return apply(ir::prim::trunc, a); }
  friend sym rint(sym a) { return apply(ir::prim::rint, a); }
  friend sym mul_high(sym a, sym b) { return apply(ir::prim::multiply_high, a, b); }

  static sym apply(ir::prim code, std::same_as<sym> auto... in) { return sym{ir::emit(code, dtype_of<T>, {in.v...})}; }

  ir::value v;
};

template <class S>
struct number_traits<sym<S>> {
  using scalar = S;
  template <class T>
  using like = sym<T>;
};

template <class A, class B>
auto select(sym<bool> mask, A a, B b) {
  using result = std::conditional_t<std::is_arithmetic_v<A>, B, A>;
  return result{ir::select(mask.v, result{a}.v, result{b}.v)};
}

template <class T, class X>
sym<T> convert(sym<X> x) {
  return sym<T>{ir::convert(dtype_of<T>, x.v)};
}

template <class T, class X>
sym<T> bit_cast(sym<X> x) {
  return sym<T>{ir::bit_cast(dtype_of<T>, x.v)};
}

/// Writes `f`, applied to numbers of the types `X`, as a function of its own.
template <class... X, class F>
ir::function* trace(const char* name, F f) {
  ir::builder into;
  auto next_parameter = [position = ir::word{0}](dtype type) mutable {
    return ir::emit(ir::prim::parameter, type, {}, position++);
  };
  const auto apply = [&](sym<X>... x) { return f(x...).v; };
  const std::tuple parameters{sym<X>{next_parameter(dtype_of<X>)}...};  // braces fix the order
  const ir::value result = std::apply(apply, parameters);
  return new ir::function{name, {dtype_of<X>...}, into.finish({&result, 1})};
}

template <class T, class F, class... X>
sym<T> rarely(sym<bool> mask, sym<T> usual, F f, sym<X>... x) {
  static const ir::function* const callee = trace<X...>("rare", f);
  return sym<T>{ir::builder::current().add({.code = ir::prim::rarely,
                                            .type = dtype_of<T>,
                                            .in = ir::operands({mask.v, usual.v, x.v...}),
                                            .callee = callee})};
}

}  // namespace lockstep::detail::math
