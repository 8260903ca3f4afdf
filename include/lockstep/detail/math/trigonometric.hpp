// sin, cos and tan: x = n pi/2 + r, and polynomials in r. The sine and cosine of one argument share all but the end.
#pragma once

#include <lockstep/detail/math/coefficients.hpp>

namespace lockstep::detail::math {

/// x = n pi/2 + hi + lo. The two low bits of `quadrant` are those of n.
template <class R>
struct angle {
  bits_of<R> quadrant;
  R hi;
  R lo;
};

/// Whether x is too large for three parts of pi/2 to reduce it.
template <class R>
LS_FN mask_of<R> is_huge_angle(R x) {
  return abs(x) > by_width<R>(0x1p17, 0x1p30);
}

/// The first step of Cody and Waite's reduction, which is exact. The other parts of pi/2 are still to be subtracted.
template <class R>
struct rough_angle {
  bits_of<R> quadrant;
  R n;
  R r;
};

template <class R>
LS_FN rough_angle<R> reduce_roughly(R x) {
  using T = scalar_of<R>;
  const R rounded = fma(x, constants<T>::two_over_pi, format<T>::rounder);
  const R n = rounded - format<T>::rounder;
  return {to_bits(rounded), n, fma(n, -constants<T>::half_pi_hi, x)};
}

template <class W>
struct four_words {
  W a, b, c, d;
};

/// Words `index` to `index + 3` of the list, counting from a word of zeros before it.
template <class W, auto... Words>
LS_FN four_words<W> pick_words(W index, word_list<Words...> /*list*/) {
  using word = scalar_of<W>;
  const W zero = index & word{0};
  four_words<W> w{zero, zero, zero, zero};
  const W wanted = index + word{3};
  word taken = 0;
  const auto shift_in = [&](word next) {
    const auto more = wanted > taken++;
    w = {select(more, w.b, w.a), select(more, w.c, w.b), select(more, w.d, w.c), select(more, next, w.d)};
  };
  (shift_in(Words), ...);
  return w;
}

/// Payne and Hanek's reduction: multiplies by just those digits of 2/pi that affect the product modulo 4.
template <class R>
LS_FN angle<R> reduce_huge(R x) {
  using T = scalar_of<R>;
  using F = format<T>;
  using C = constants<T>;
  using W = bits_of<R>;
  using word = word_of<R>;
  using signed_word = typename F::signed_word;

  const W bits = to_bits(abs(x));
  const W significand = (bits & F::fraction_mask) | F::unit;
  const W first_digit = (bits >> F::fraction_bits) - (F::bias + F::fraction_bits + 2 - F::width);
  const auto words = [&] {
    if constexpr (is_float<R>) {
      return pick_words(first_digit >> word{5}, two_over_pi_32{});
    } else {
      return pick_words(first_digit >> word{6}, two_over_pi_64{});
    }
  }();
  const W shift = first_digit & (F::width - 1);
  const auto join = [&](W left, W right) { return (left << shift) | (right >> word{1} >> (F::width - 1 - shift)); };
  const W middle = join(words.b, words.c);

  // The product's top two words: two bits of quadrant, then the fraction.
  const W partial = significand * middle;
  const W low = partial + mul_high(significand, join(words.c, words.d));
  const W uncarried = significand * join(words.a, words.b) + mul_high(significand, middle);
  const W high = select(low < partial, uncarried + word{1}, uncarried);
  const W quadrant = (high + (F::sign_mask >> 2)) >> (F::width - 2);

  // No number lies so near a multiple of pi/2 that the first word of the fraction is empty.
  const auto fraction = bit_cast<signed_word>(high - (quadrant << (F::width - 2)));
  const R head = convert<T>(fraction);
  const R rest = fma(convert<T>(low), by_width<R>(0x1p-32, 0x1p-64), convert<T>(fraction - convert<signed_word>(head)));
  const T unit = by_width<R>(0x1p-30, 0x1p-62);
  const R small = fma(head, C::half_pi_mid * unit, rest * (C::half_pi_hi * unit));
  const R hi = fma(head, C::half_pi_hi * unit, small);
  const R lo = fma(head, C::half_pi_hi * unit, -hi) + small;
  return {select(x < T{0}, word{0} - quadrant, quadrant),
          select(abs(x) < infinity<R>, flip_sign(hi, to_bits(x)), not_a_number<R>), flip_sign(lo, to_bits(x))};
}

template <class R>
LS_FN mask_of<R> is_odd(bits_of<R> quadrant) {
  return (quadrant & word_of<R>{1}) != word_of<R>{0};
}

/// sin(quadrant pi/2 + r), or the cosine.
template <bool Cosine, class R>
LS_FN R sin_or_cos_reduced(bits_of<R> quadrant, R r) {
  using T = scalar_of<R>;
  const R z = r * r;
  const R sine = fma(fma(z, r, T{0}), sin_polynomial(z), r);  // adding zero to the cube keeps sin(-0) negative
  const R cosine = fma(z, cos_polynomial(z), T{1});
  constexpr auto to_sign = format<T>::width - 2;
  if constexpr (Cosine) {
    return flip_sign(select(is_odd<R>(quadrant), sine, cosine), (quadrant + word_of<R>{1}) << to_sign);
  } else {
    return flip_sign(select(is_odd<R>(quadrant), cosine, sine), quadrant << to_sign);
  }
}

template <bool Cosine, class R>
LS_FN R sin_or_cos(R x) {
  using C = constants<scalar_of<R>>;
  const auto rough = reduce_roughly(x);
  const R r = fma(rough.n, -C::half_pi_lo, fma(rough.n, -C::half_pi_mid, rough.r));
  const auto huge = [](R v) {
    const auto reduced = reduce_huge(v);
    return sin_or_cos_reduced<Cosine>(reduced.quadrant, reduced.hi);
  };
  return rarely(is_huge_angle(x), sin_or_cos_reduced<Cosine>(rough.quadrant, r), huge, x);
}

template <class R>
LS_FN R sin(R x) {
  return sin_or_cos<false>(x);
}

template <class R>
LS_FN R cos(R x) {
  return sin_or_cos<true>(x);
}

template <class R>
LS_FN R tan_reduced(angle<R> r) {
  using T = scalar_of<R>;
  const R z = r.hi * r.hi;
  const R tail = fma(z, fma(r.hi, tan_polynomial(z), r.lo), r.lo);
  const R hi = r.hi + tail;
  const R lo = (r.hi - hi) + tail;
  const R inverse = T{-1} / hi;
  const R minus_cotangent = fma(fma(inverse, lo, fma(inverse, hi, T{1})), inverse, inverse);
  return select(is_odd<R>(r.quadrant), minus_cotangent, hi);
}

template <class R>
LS_FN R tan(R x) {
  using T = scalar_of<R>;
  using C = constants<T>;
  // The tangent magnifies an error in r, so this keeps what the later steps of the reduction round away.
  const auto rough = reduce_roughly(x);
  const R step = fma(rough.n, C::half_pi_mid, T{0});
  const R step_lo = fma(rough.n, C::half_pi_lo, fma(rough.n, C::half_pi_mid, -step));
  const R hi = rough.r - step;
  const R usual = tan_reduced(angle<R>{rough.quadrant, hi, ((rough.r - hi) - step) - step_lo});
  return rarely(is_huge_angle(x), select(x == T{0}, x, usual), [](R v) { return tan_reduced(reduce_huge(v)); }, x);
}

}  // namespace lockstep::detail::math
