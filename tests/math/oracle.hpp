// Measures the error of the math functions against MPFR.
#pragma once

#include <mpfr.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <lockstep/math.hpp>
#include <string_view>
#include <vector>

#include "math/arguments.hpp"
#include "math/function_list.hpp"

namespace lockstep::testing {

template <class T>
struct math_function {
  std::string_view name;
  int arity;
  T (*ours)(T, T);
  /// The C library in a wider type: far quicker than MPFR, and good to a hundredth of our ULP.
  long double (*wider)(T, T);
  void (*exact)(mpfr_ptr, mpfr_srcptr, mpfr_srcptr);
};

template <class T>
std::vector<math_function<T>> math_functions() {
  using wide = std::conditional_t<sizeof(T) == 4, double, long double>;
#define LS_UNARY(f)                                                                                     \
  {#f, 1, [](T x, T) { return lockstep::f(x); }, [](T x, T) -> long double { return std::f(wide{x}); }, \
   [](mpfr_ptr out, mpfr_srcptr x, mpfr_srcptr) { mpfr_##f(out, x, MPFR_RNDN); }},
#define LS_BINARY(f)                                                 \
  {#f, 2, [](T x, T y) { return lockstep::f(x, y); },                \
   [](T x, T y) -> long double { return std::f(wide{x}, wide{y}); }, \
   [](mpfr_ptr out, mpfr_srcptr x, mpfr_srcptr y) { mpfr_##f(out, x, y, MPFR_RNDN); }},
  return {LS_EACH_UNARY_FUNCTION(LS_UNARY) LS_EACH_BINARY_FUNCTION(LS_BINARY)};
#undef LS_UNARY
#undef LS_BINARY
}

/// The true value, rounded to 64 bits.
template <class T>
long double exact_value(const math_function<T>& f, argument<T> at) {
  MPFR_DECL_INIT(x, 53);
  MPFR_DECL_INIT(y, 53);
  MPFR_DECL_INIT(result, 64);
  mpfr_set_d(x, at.x, MPFR_RNDN);
  mpfr_set_d(y, at.y, MPFR_RNDN);
  f.exact(result, x, y);
  return mpfr_get_ld(result, MPFR_RNDN);
}

/// The distance in units of the last place of `truth`. It is infinite for a wrong sign, even of zero, and where only
/// one of the two is NaN, or `truth` is zero or infinite and `value` is not. Overflow counts as the next power of two.
template <class T>
double ulp_error(T value, long double truth) {
  using limits = std::numeric_limits<T>;
  constexpr double wrong = std::numeric_limits<double>::infinity();
  if (std::isnan(value) || !std::isfinite(truth) || truth == 0) {
    return identical(value, static_cast<T>(truth)) ? 0 : wrong;
  }
  if (std::signbit(value) != std::signbit(truth)) {
    return wrong;
  }
  const long double overflow = 2 * static_cast<long double>(limits::max() / (2 - limits::epsilon()));
  const long double ours = std::min<long double>(std::abs(value), overflow);
  const long double exact = std::min(std::abs(truth), overflow);
  const auto inside = static_cast<double>(std::clamp<long double>(exact, limits::min(), limits::max()));
  auto binade = std::bit_cast<double>(std::bit_cast<std::uint64_t>(inside) >> 52 << 52);
  if (binade > exact && binade > limits::min()) {
    binade /= 2;  // the conversion rounded up to a power of two
  }
  return static_cast<double>(std::abs(ours - exact) / binade / limits::epsilon());
}

template <class T>
struct worst_case {
  double ulps = 0;
  argument<T> at{};

  void consider(double error, argument<T> where) {
    if (error > ulps) {
      *this = {error, where};
    }
  }
};

}  // namespace lockstep::testing
