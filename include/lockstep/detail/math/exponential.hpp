// exp, exp2 and expm1: x = n log 2 + r, a polynomial in r, and a scaling by 2^n.
#pragma once

#include <lockstep/detail/math/coefficients.hpp>

namespace lockstep::detail::math {

/// x = n log 2 + r.hi + r.lo, where r.hi is exact. The low bits of `biased` hold n plus the bias that was asked for.
template <class R>
struct exp_argument {
  bits_of<R> biased;
  R n;
  R r_hi;

  [[nodiscard]] LS_FN R r_lo() const { return n * -constants<scalar_of<R>>::ln2_lo; }
  [[nodiscard]] LS_FN R r() const { return fma(n, -constants<scalar_of<R>>::ln2_lo, r_hi); }
};

template <class R>
LS_FN exp_argument<R> reduce_exp(R x, word_of<R> bias) {
  using T = scalar_of<R>;
  const T rounder = format<T>::rounder + static_cast<T>(bias);
  const R rounded = fma(x, constants<T>::log2_e, rounder);
  const R n = rounded - rounder;
  return {to_bits(rounded), n, fma(n, -constants<T>::ln2_hi, x)};
}

/// x 2^n, given n plus twice the exponent's bias. It takes two steps, since 2^n itself may be out of range.
template <class R>
LS_FN R scale_widely(R x, bits_of<R> twice_biased) {
  const auto half = twice_biased >> word_of<R>{1};
  const R first = x * power_of_two<R>(half);
  return first * power_of_two<R>(twice_biased - half);
}

/// Beyond these limits exp is zero or infinite.
template <class R>
LS_FN R clamp_exp(R x) {
  return at_most(at_least(x, by_width<R>(-105, -746)), by_width<R>(89, 710));
}

template <class R>
LS_FN R exp_reduced(R r) {
  using T = scalar_of<R>;
  return fma(fma(exp_polynomial(r), r, T{1}), r, T{1});
}

/// exp(x.hi + x.lo) = 2^n (value.hi + value.lo), to a few more bits than R has. x.hi is within clamp_exp's limits.
template <class R>
struct exp_parts {
  extended<R> value;
  bits_of<R> twice_biased;
};

template <class R>
LS_FN exp_parts<R> exp_extended(extended<R> x) {
  using T = scalar_of<R>;
  const auto reduced = reduce_exp(x.hi, 2 * format<T>::bias);
  const R r_lo = fma(reduced.n, -constants<T>::ln2_lo, x.lo);
  const R r = reduced.r_hi + r_lo;
  const R hi = reduced.r_hi + T{1};
  const R lost = (T{1} - hi) + reduced.r_hi;
  return {{hi, fma(r * r, exp_polynomial(r), r_lo + lost)}, reduced.biased};
}

template <class R>
LS_FN R exp(R x) {
  const auto reduced = reduce_exp(clamp_exp(x), 2 * format_of<R>::bias);
  return scale_widely(exp_reduced(reduced.r()), reduced.biased);
}

template <class R>
LS_FN R exp2(R x) {
  using T = scalar_of<R>;
  constexpr T rounder = format<T>::rounder + T{2 * format<T>::bias};
  const R clamped = at_most(at_least(x, by_width<R>(-152, -1077)), by_width<R>(129, 1025));
  const R rounded = clamped + rounder;
  const R r = clamped - (rounded - rounder);
  return scale_widely(fma(exp2_polynomial(r), r, T{1}), to_bits(rounded));
}

template <class R>
LS_FN R expm1(R x) {
  using T = scalar_of<R>;
  // Works on half the result, because 2^n overflows before the result does.
  const auto reduced = reduce_exp(at_most(at_least(x, T{-40}), by_width<R>(89, 710)), format<T>::bias - 1);
  const R scale = power_of_two<R>(reduced.biased);
  const R r = reduced.r();
  const R tail = fma(r * r, exp_polynomial(r), reduced.r_lo());
  const R half = fma(scale, tail, fma(scale, reduced.r_hi, scale - T{0.5}));
  return select(abs(x) < T{0x1p-60}, x, half + half);
}

}  // namespace lockstep::detail::math
