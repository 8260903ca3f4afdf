// The vocabulary in which the math library is written, for plain numbers.
//
// Each function of the library is one template over its number type R. With R = float or double it serves kernels
// and the reference device. With a symbolic R (src/ir/symbolic.hpp) the same text writes the function into the kernel
// IR. So a function uses nothing but what both supply:
//
//   types      like<R, T> is "a T of R's kind", for T among bool, float, double, i32, u32, i64 and u64;
//              scalar_of<R> is the plain type, for constants and `if constexpr`
//   reals      + - * / and negation; fma, sqrt, abs, floor, trunc, rint
//   integers   + - * & | ^ ~, shifts by less than the width, mul_high (u32, u64); signed ones never overflow
//   masks      comparisons give like<R, bool>, which has & | ! but no && or ||, and never meets `if` or `?:`
//   the rest   select, convert, bit_cast, rarely
//
// Both operands have the same type, except that one may be a plain constant. There are no tables, no loops whose
// count depends on a value, and no compound assignments. The named functions are called unqualified, so that
// argument-dependent lookup finds the symbolic ones.
#pragma once

#include <lockstep/detail/annotations.hpp>

namespace lockstep::detail::math {

using i32 = int;
using u32 = unsigned;
using i64 = long long;
using u64 = unsigned long long;

/// A symbolic number type specialises this.
template <class R>
struct number_traits {
  using scalar = R;
  template <class T>
  using like = T;
};

template <class R>
using scalar_of = typename number_traits<R>::scalar;

template <class R, class T>
using like = typename number_traits<R>::template like<T>;

// To be completed with the plain forms of:
//   fma(a, b, c), sqrt, abs, floor, trunc, rint     any of fma's operands may be a plain constant
//   mul_high(a, b)                                  the upper half of the product; b may be a plain constant
//   select(mask, a, b)                              either of a and b may be a plain constant, not both
//   convert<T>(x) -> like<X, T>                     a real becomes an integer only where it fits; otherwise the
//                                                   result is unspecified, and must not reach the answer
//   bit_cast<T>(x) -> like<X, T>
//   rarely(mask, usual, f, x...)                    `mask ? f(x...) : usual` as a real branch; f captures nothing,
//                                                   takes one or two numbers and returns one

}  // namespace lockstep::detail::math
