// The vocabulary in which the math library is written, for plain numbers.
//
// Each function of the library is one template over its number type R. With R = float or double it serves kernels
// and the reference device. With a symbolic R (src/ir/symbolic.hpp) the same text writes the function into the kernel
// IR. So a function uses nothing but what both supply:
//
//   types      like<R, T> is "a T of R's kind", for T among bool, float, double, i32, u32, i64 and u64;
//              scalar_of<R> is the plain type, for constants and `if constexpr`
//   floats     + - * / and negation; fma, sqrt, abs, floor, trunc, rint
//   integers   + - * & | ^ ~, shifts by less than the width, mul_high (u32, u64); signed ones never overflow
//   masks      comparisons give like<R, bool>, which has & | ! but no && or ||, and never meets `if` or `?:`
//   the rest   select, convert, bit_cast, rarely
//
// Both operands have the same type, except that one may be a plain constant. There are no tables, no loops whose
// count depends on a value, and no compound assignments. The named functions are called unqualified, so that
// argument-dependent lookup finds the symbolic ones.
#pragma once

#include <lockstep/detail/amdgcn.hpp>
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

template <class A, class B>
inline constexpr bool is_same = false;
template <class A>
inline constexpr bool is_same<A, A> = true;

template <class T>
concept plain_real = is_same<T, float> || is_same<T, double>;

template <class T>
concept plain_number =
    plain_real<T> || is_same<T, bool> || is_same<T, i32> || is_same<T, u32> || is_same<T, i64> || is_same<T, u64>;

// Each of these rounds once, whatever the compiler's flags and the processor. Any of fma's operands may be a constant.
// fmod is for plain numbers only.
#ifdef __CUDA_ARCH__
LS_FN float fma(float a, float b, float c) { return __fmaf_rn(a, b, c); }
LS_FN double fma(double a, double b, double c) { return __fma_rn(a, b, c); }
LS_FN float sqrt(float x) { return __fsqrt_rn(x); }
LS_FN double sqrt(double x) { return __dsqrt_rn(x); }
LS_FN float abs(float x) { return ::fabsf(x); }
LS_FN double abs(double x) { return ::fabs(x); }
LS_FN float floor(float x) { return ::floorf(x); }
LS_FN double floor(double x) { return ::floor(x); }
LS_FN float trunc(float x) { return ::truncf(x); }
LS_FN double trunc(double x) { return ::trunc(x); }
LS_FN float rint(float x) { return ::rintf(x); }
LS_FN double rint(double x) { return ::rint(x); }
LS_FN float fmod(float x, float y) { return ::fmodf(x, y); }
LS_FN double fmod(double x, double y) { return ::fmod(x, y); }
#else
LS_FN float fma(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
LS_FN double fma(double a, double b, double c) { return __builtin_fma(a, b, c); }
LS_FN float abs(float x) { return __builtin_fabsf(x); }
LS_FN double abs(double x) { return __builtin_fabs(x); }
LS_FN float floor(float x) { return __builtin_floorf(x); }
LS_FN double floor(double x) { return __builtin_floor(x); }
LS_FN float trunc(float x) { return __builtin_truncf(x); }
LS_FN double trunc(double x) { return __builtin_trunc(x); }
LS_FN float rint(float x) { return __builtin_rintf(x); }
LS_FN double rint(double x) { return __builtin_rint(x); }
#ifdef __HIP_DEVICE_COMPILE__
LS_FN float sqrt(float x) { return amd::sqrt(x); }
LS_FN double sqrt(double x) { return amd::sqrt(x); }
LS_FN float fmod(float x, float y) { return amd::fmod(x, y); }
LS_FN double fmod(double x, double y) { return amd::fmod(x, y); }
#else
LS_FN float sqrt(float x) { return __builtin_sqrtf(x); }
LS_FN double sqrt(double x) { return __builtin_sqrt(x); }
LS_FN float fmod(float x, float y) { return __builtin_fmodf(x, y); }
LS_FN double fmod(double x, double y) { return __builtin_fmod(x, y); }
#endif
#endif

/// The upper half of the product. `b` may be a constant.
LS_FN u32 mul_high(u32 a, u32 b) {
#ifdef __CUDA_ARCH__
  return __umulhi(a, b);
#else
  return static_cast<u32>((static_cast<u64>(a) * b) >> 32);
#endif
}

LS_FN u64 mul_high(u64 a, u64 b) {
#ifdef __CUDA_ARCH__
  return __umul64hi(a, b);
#else
  return static_cast<u64>((static_cast<__uint128_t>(a) * b) >> 64);
#endif
}

/// `mask ? a : b`, with both already computed. Either of `a` and `b` may be a constant, but not both.
template <plain_number T>
LS_FN T select(bool mask, T a, T b) {
  return mask ? a : b;
}

/// A real becomes an integer only where it fits. Otherwise the result is unspecified, and must not reach the answer.
template <plain_number T, plain_number X>
LS_FN T convert(X x) {
#ifndef __CUDA_ARCH__  // where the conversion saturates
  if constexpr (plain_real<X> && !plain_real<T> && !is_same<T, bool>) {
    constexpr bool is_signed = is_same<T, i32> || is_same<T, i64>;
    constexpr X half_range = static_cast<X>(u64{1} << (8 * sizeof(T) - 1));
    const bool fits = is_signed ? x >= -half_range && x < half_range : x > -1 && x < 2 * half_range;
    return static_cast<T>(fits ? x : 0);
  }
#endif
  return static_cast<T>(x);
}

template <plain_number T, plain_number X>
LS_FN T bit_cast(X x) {
  return __builtin_bit_cast(T, x);
}

/// `mask ? f(x...) : usual` as a real branch. `f` is a lambda that captures nothing, takes one or two numbers and
/// returns one. In SIMD code it also sees the lanes whose mask is clear, so it is defined for every input.
template <plain_number T, class F, class... X>
LS_FN T rarely(bool mask, T usual, F f, X... x) {
  if (mask) [[unlikely]] {
    return f(x...);
  }
  return usual;
}

}  // namespace lockstep::detail::math
