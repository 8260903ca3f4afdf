// Math functions of one number, for kernels and host code: the same bits on every device and as the array functions,
// within 2 ULP of the true value. Special values follow C99. See docs/math.md.
//
// Arguments are converted as for `+`, and then integers become double: pow(2.5F, 2) is a float and sqrt(2) a double.
#pragma once

#include <lockstep/detail/math/functions.hpp>
#include <lockstep/detail/scalar.hpp>

// In fast mode, a GPU computes these float functions with its approximating hardware.
#if defined(LOCKSTEP_FAST_MATH) && defined(__CUDA_ARCH__)
namespace lockstep::detail::math {
LS_FN float exp(float x) { return __expf(x); }
LS_FN float exp2(float x) { return ::exp2f(x); }
LS_FN float log(float x) { return __logf(x); }
LS_FN float log2(float x) { return __log2f(x); }
LS_FN float log10(float x) { return __log10f(x); }
LS_FN float sin(float x) { return __sinf(x); }
LS_FN float cos(float x) { return __cosf(x); }
LS_FN float tan(float x) { return __tanf(x); }
LS_FN float pow(float x, float y) { return x > 0 && x != 1 ? __powf(x, y) : pow<float>(x, y); }
}  // namespace lockstep::detail::math
#endif

namespace lockstep {

#define LS_UNARY(name)                                              \
  template <detail::arithmetic X>                                   \
  LS_FN detail::real_for<X> name(X x) {                             \
    return detail::math::name(static_cast<detail::real_for<X>>(x)); \
  }

#define LS_BINARY(name)                                                    \
  template <detail::arithmetic A, detail::arithmetic B>                    \
  LS_FN detail::real_for<A, B> name(A a, B b) {                            \
    using real = detail::real_for<A, B>;                                   \
    return detail::math::name(static_cast<real>(a), static_cast<real>(b)); \
  }

LS_UNARY(exp)
LS_UNARY(exp2)
LS_UNARY(expm1)
LS_UNARY(log)
LS_UNARY(log2)
LS_UNARY(log10)
LS_UNARY(log1p)
LS_BINARY(pow)
LS_UNARY(cbrt)
LS_BINARY(hypot)
LS_UNARY(sin)
LS_UNARY(cos)
LS_UNARY(tan)
LS_UNARY(asin)
LS_UNARY(acos)
LS_UNARY(atan)
LS_BINARY(atan2)
LS_UNARY(sinh)
LS_UNARY(cosh)
LS_UNARY(tanh)
LS_UNARY(asinh)
LS_UNARY(acosh)
LS_UNARY(atanh)
LS_UNARY(erf)
LS_UNARY(erfc)

// The rest are exact, or rounded once.

LS_UNARY(sqrt)
LS_UNARY(floor)
LS_UNARY(ceil)
LS_UNARY(trunc)
LS_UNARY(rint)  // halves go to the even neighbour
LS_BINARY(fmod)
LS_BINARY(copysign)

#undef LS_UNARY
#undef LS_BINARY

/// a b + c, rounded once. Nothing else is ever fused, outside fast mode.
template <detail::arithmetic A, detail::arithmetic B, detail::arithmetic C>
LS_FN detail::real_for<A, B, C> fma(A a, B b, C c) {
  using real = detail::real_for<A, B, C>;
  return detail::math::fma(static_cast<real>(a), static_cast<real>(b), static_cast<real>(c));
}

/// Keeps the type. The most negative integer wraps to itself.
template <detail::arithmetic X>
LS_FN X abs(X x) {
  if constexpr (detail::real<X>) {
    return detail::math::abs(x);
  } else {
    return x > X{0} ? x : static_cast<X>(0 - static_cast<unsigned long long>(x));
  }
}

template <detail::arithmetic X>
LS_FN bool isnan(X x) {
  return detail::math::is_nan(static_cast<detail::real_for<X>>(x));
}

template <detail::arithmetic X>
LS_FN bool isinf(X x) {
  return abs(static_cast<detail::real_for<X>>(x)) == detail::math::infinity<detail::real_for<X>>;
}

template <detail::arithmetic X>
LS_FN bool isfinite(X x) {
  return abs(static_cast<detail::real_for<X>>(x)) < detail::math::infinity<detail::real_for<X>>;
}

template <detail::arithmetic X>
LS_FN bool signbit(X x) {
  return detail::math::sign_of(static_cast<detail::real_for<X>>(x)) != 0;
}

/// A NaN wins, and -0 is below +0, so the order of the arguments does not matter.
template <detail::arithmetic A, detail::arithmetic B>
LS_FN detail::common<A, B> minimum(A a, B b) {
  const auto x = static_cast<detail::common<A, B>>(a);
  const auto y = static_cast<detail::common<A, B>>(b);
  if constexpr (detail::real<detail::common<A, B>>) {
    return x < y || lockstep::isnan(x) || (x == y && lockstep::signbit(x)) ? x : y;
  } else {
    return x < y ? x : y;
  }
}

template <detail::arithmetic A, detail::arithmetic B>
LS_FN detail::common<A, B> maximum(A a, B b) {
  const auto x = static_cast<detail::common<A, B>>(a);
  const auto y = static_cast<detail::common<A, B>>(b);
  if constexpr (detail::real<detail::common<A, B>>) {
    return x > y || lockstep::isnan(x) || (x == y && lockstep::signbit(y)) ? x : y;
  } else {
    return x > y ? x : y;
  }
}

}  // namespace lockstep
