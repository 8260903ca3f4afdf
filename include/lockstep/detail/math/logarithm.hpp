// log, log2, log10 and log1p: x = 2^e (1 + f), and a polynomial in f.
#pragma once

#include <lockstep/detail/math/coefficients.hpp>

namespace lockstep::detail::math {

inline constexpr double root_half = 0.70710678118654752;

/// The number 2^e (1 + f).
template <class R>
struct log_argument {
  R e;
  R f;
};

/// Splits a positive, normal x so that `least` <= 1 + f < 2 `least`.
template <class R>
LS_FN log_argument<R> reduce_log(R x, scalar_of<R> least = 0.75) {
  using F = format_of<R>;
  const auto shifted = to_bits(x) + (F::one - to_bits(least));
  const R f = from_bits<R>((shifted & F::fraction_mask) + to_bits(least)) - scalar_of<R>{1};
  return {exponent_of<R>(shifted), f};
}

/// The same for subnormal numbers too.
template <class R>
LS_FN log_argument<R> reduce_any_log(R x, scalar_of<R> least) {
  using T = scalar_of<R>;
  const auto subnormal = x < format<T>::least_normal;
  const auto reduced = reduce_log(select(subnormal, x * T{0x1p54}, x), least);
  return {select(subnormal, reduced.e - T{54}, reduced.e), reduced.f};
}

/// e ln2_hi + log(1 + f) + small, where `small` is e ln2_lo and any correction.
template <class R>
LS_FN R log_sum(log_argument<R> x, R small) {
  return fma(x.e, constants<scalar_of<R>>::ln2_hi, x.f + fma(x.f * x.f, log_polynomial(x.f), small));
}

/// log x + correction, for a positive, normal x.
template <class R>
LS_FN R log_corrected(R x, R correction) {
  const auto reduced = reduce_log(x);
  return log_sum(reduced, fma(reduced.e, constants<scalar_of<R>>::ln2_lo, correction));
}

struct base_e {
  static constexpr double least = 0.75;  // makes log1p's reduction exact

  template <class R>
  LS_FN static R log(log_argument<R> x) {
    return log_sum(x, x.e * constants<scalar_of<R>>::ln2_lo);
  }
};

struct base_2 {
  static constexpr double least = root_half;  // keeps the second term from cancelling e

  template <class R>
  LS_FN static R log(log_argument<R> x) {
    return x.e + fma(x.f, constants<scalar_of<R>>::log2_e, x.f * log2_polynomial(x.f));
  }
};

struct base_10 {
  static constexpr double least = root_half;

  template <class R>
  LS_FN static R log(log_argument<R> x) {
    using C = constants<scalar_of<R>>;
    const R small = fma(x.f, fma(log2_polynomial(x.f), C::log10_2_hi, C::log10_slope_lo), x.e * C::log10_2_lo);
    return fma(x.e, C::log10_2_hi, fma(x.f, C::log10_slope_hi, small));
  }
};

/// Right for every x, and slower for it.
template <class Base, class R>
LS_FN R log_of_any(R x) {
  using T = scalar_of<R>;
  const R positive = select(x < infinity<R>, Base::log(reduce_any_log(x, T{Base::least})), x);
  return select(x == T{0}, -infinity<R>, select(x < T{0}, not_a_number<R>, positive));
}

template <class Base, class R>
LS_FN R log_in_base(R x) {
  using F = format_of<R>;
  const auto unusual = to_bits(x) - F::unit >= F::sign_mask - 2 * F::unit;  // all but positive, normal numbers
  return rarely(
      unusual, Base::log(reduce_log(x, scalar_of<R>{Base::least})), [](R v) { return log_of_any<Base>(v); }, x);
}

template <class R>
LS_FN R log(R x) {
  return log_in_base<base_e>(x);
}

template <class R>
LS_FN R log2(R x) {
  return log_in_base<base_2>(x);
}

template <class R>
LS_FN R log10(R x) {
  return log_in_base<base_10>(x);
}

template <class R>
LS_FN R log1p(R x) {
  using T = scalar_of<R>;
  using F = format<T>;
  // Only e comes from the rounded 1 + x. Then f = 2^-e x + (2^-e - 1) is exact wherever that matters.
  const auto shifted = to_bits(x + T{1}) + (F::one - to_bits(T{0.75}));
  const R scale = from_bits<R>(2 * F::one - (shifted & ~F::fraction_mask));
  const R usual = base_e::log(log_argument<R>{exponent_of<R>(shifted), fma(x, scale, scale - T{1})});
  const auto unusual = !((x > T{-1}) & (x < T{0x1p100}));
  return rarely(unusual, select(x == T{0}, x, usual), [](R v) { return log_of_any<base_e>(v + T{1}); }, x);
}

}  // namespace lockstep::detail::math
