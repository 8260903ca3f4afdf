// What the math functions share: the layout of a real number, signs, rounding and polynomials.
//
// No function adds an inexact product except through fma, so a compiler that contracts changes no result.
#pragma once

#include <lockstep/detail/number.hpp>

namespace lockstep::detail::math {

template <class T, class Word, class SignedWord, int FractionBits>
struct layout {
  using word = Word;
  using signed_word = SignedWord;
  static constexpr word width = 8 * sizeof(T);
  static constexpr word fraction_bits = FractionBits;
  static constexpr word bias = (word{1} << (width - fraction_bits - 2)) - 1;
  static constexpr word sign_mask = word{1} << (width - 1);
  static constexpr word unit = word{1} << fraction_bits;  // 1 in the exponent field
  static constexpr word fraction_mask = unit - 1;
  static constexpr word one = bias * unit;
  /// Added to a small number, this rounds it to an integer, which the sum's low bits then hold.
  static constexpr T rounder = static_cast<T>(unit) * T{1.5};
};

template <class T>
struct format;

template <>
struct format<float> : layout<float, u32, i32, 23> {
  static constexpr float least_normal = 0x1p-126F;
};

template <>
struct format<double> : layout<double, u64, i64, 52> {
  static constexpr double least_normal = 0x1p-1022;
};

template <class R>
using format_of = format<scalar_of<R>>;

/// The unsigned integer of R's width: plain, and of R's kind.
template <class R>
using word_of = typename format_of<R>::word;
template <class R>
using bits_of = like<R, word_of<R>>;

template <class R>
using mask_of = like<R, bool>;

template <class R>
inline constexpr bool is_float = is_same<scalar_of<R>, float>;

/// The first constant for float, the second for double.
template <class R>
LS_FN scalar_of<R> by_width(double for_float, double for_double) {
  return static_cast<scalar_of<R>>(is_float<R> ? for_float : for_double);
}

template <class R>
inline constexpr auto infinity = __builtin_bit_cast(scalar_of<R>, format_of<R>::sign_mask - format_of<R>::unit);

template <class R>
inline constexpr auto not_a_number = __builtin_bit_cast(scalar_of<R>, format_of<R>::sign_mask - format_of<R>::unit / 2);

/// The unrounded sum hi + lo.
template <class R>
struct extended {
  R hi;
  R lo;
};

template <class R>
LS_FN bits_of<R> to_bits(R x) {
  return bit_cast<word_of<R>>(x);
}

template <class R>
LS_FN R from_bits(bits_of<R> bits) {
  return bit_cast<scalar_of<R>>(bits);
}

/// A constant as a number of the same kind as `model`.
template <class R>
LS_FN R constant_like(R model, scalar_of<R> value) {
  return from_bits<R>((to_bits(model) & word_of<R>{0}) | to_bits(value));
}

template <class R>
LS_FN bits_of<R> sign_of(R x) {
  return to_bits(x) & format_of<R>::sign_mask;
}

/// Negates x if the top bit of `sign` is set.
template <class R>
LS_FN R flip_sign(R x, bits_of<R> sign) {
  return from_bits<R>(to_bits(x) ^ (sign & format_of<R>::sign_mask));
}

template <class R>
LS_FN R copysign(R magnitude, R sign) {
  return flip_sign(abs(magnitude), to_bits(sign));
}

template <class R>
LS_FN R ceil(R x) {
  return -floor(-x);
}

template <class R>
LS_FN mask_of<R> is_nan(R x) {
  return !(abs(x) <= infinity<R>);
}

/// These two keep a NaN.
template <class R>
LS_FN R at_most(R x, scalar_of<R> limit) {
  return select(x > limit, limit, x);
}

template <class R>
LS_FN R at_least(R x, scalar_of<R> limit) {
  return select(x < limit, limit, x);
}

/// The real number whose exponent field is the low bits of `biased`, and whose fraction is zero.
template <class R>
LS_FN R power_of_two(bits_of<R> biased) {
  return from_bits<R>(biased << format_of<R>::fraction_bits);
}

/// The exponent of the positive number with these bits. It takes no conversion, which AVX2 lacks for 64 bits.
template <class R>
LS_FN R exponent_of(bits_of<R> bits) {
  using F = format_of<R>;
  return from_bits<R>((bits >> F::fraction_bits) | to_bits(F::rounder)) - (F::rounder + scalar_of<R>{F::bias});
}

template <class R, class T, class... Rest>
LS_FN auto horner(R x, T first, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return first;
  } else {
    return fma(horner(x, rest...), x, first);
  }
}

/// Horner's rule over the first coefficient, the third and so on.
template <class R, class T, class... Rest>
LS_FN auto horner_alternate(R x, T first, T /*skipped*/ = {}, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return first;
  } else {
    return fma(horner_alternate(x, rest...), x, first);
  }
}

template <class R, class T, class... Rest>
LS_FN R horner_in_two_chains(R x, T first, Rest... rest) {
  const R square = x * x;
  const R odd = horner_alternate(square, rest...);
  return fma(odd, x, horner_alternate(square, first, rest...));
}

/// c0 + c1 x + c2 x^2 + ... The small terms of a long polynomial go in two chains, which nearly halves the latency.
template <class R, class T, class... Rest>
LS_FN R polynomial(R x, T c0, T c1, Rest... rest) {
  if constexpr (sizeof...(rest) < 10) {
    return horner(x, c0, c1, rest...);
  } else {
    return fma(fma(horner_in_two_chains(x, rest...), x, c1), x, c0);
  }
}

}  // namespace lockstep::detail::math
