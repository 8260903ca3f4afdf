// Sums of floats in integers, which commute, so that the order of the terms changes no bit. NVRTC compiles this too.
//
// A cell's scale is the largest scale among its terms. Each term is rounded to a multiple of a unit that follows from
// the scale, and split into limbs: one for float32, two for float64. Limbs leave room for the carries of all terms.
#pragma once

#include "routines/order/elements.hpp"

namespace lockstep::order {

template <floating Real>
struct exact_sum {
  using F = format<Real>;
  static constexpr int limb_count = sizeof(Real) / 4;

  struct limbs {
    u64 of[limb_count];  ///< in two's complement, the highest first
  };

  // Between these lie the scales of the finite numbers: the biased exponent plus one.
  static constexpr u32 untouched = 0, minus_zero = 1;
  static constexpr u32 plus_infinity = F::top_exponent + 1, minus_infinity = plus_infinity + 1, nan = plus_infinity + 2;

  LS_FN static u32 scale_of(Real x) {
    const auto bits = bits_of(x);
    const auto exponent = static_cast<u32>((bits & ~F::sign) >> (F::precision - 1));
    if (exponent == F::top_exponent) return x != x ? nan : x < 0 ? minus_infinity : plus_infinity;
    return bits == F::sign ? minus_zero : exponent + (exponent == 0) + 1;
  }

  /// Each limb is at most 2^`width` in size. Where the sum is not finite, the limbs count the terms of +infinity.
  LS_FN static limbs split(Real x, u32 scale, int width) {
    limbs parts{};
    if (scale >= plus_infinity) {
      parts.of[0] = bits_of(x) == F::infinity;
      return parts;
    }
    f64 rest = scaled(x, -unit_of(scale, width));
    if constexpr (limb_count == 2) {
      const auto high = static_cast<i64>(rest);
      parts.of[0] = high;
      rest = (rest - static_cast<f64>(high)) * power_of_two(width);
    }
    const auto doubled = static_cast<i64>(2 * rest);
    parts.of[limb_count - 1] = doubled - doubled / 2;  // halves round away from zero
    return parts;
  }

  /// Whether `x` lies in the highest limb alone, and so loses nothing at this scale or at any lesser one that holds it.
  LS_FN static bool is_multiple(Real x, u32 scale, int width) {
    if (scale >= plus_infinity) return false;
    const f64 units = scaled(x, -unit_of(scale, width));
    return units == static_cast<f64>(static_cast<i64>(units));
  }

  /// The sum, rounded once. A subnormal one is exact, since all terms are multiples of the least subnormal.
  LS_FN static Real rounded(limbs sum, u32 scale, int width) {
    if (scale == minus_zero) return F::from(F::sign);
    if (scale == plus_infinity) return F::from(F::infinity);
    if (scale == minus_infinity && sum.of[0] == 0) return F::from(F::infinity | F::sign);
    if (scale >= minus_infinity) return F::nan();
    int unit = unit_of(scale, width);
    auto high = static_cast<i64>(sum.of[0]);
    if constexpr (limb_count == 2) {
      // Moves into `high` as much of the low limb as fits, and lets its last bit stand for the rest.
      const u64 low = sum.of[1] & ((u64{1} << width) - 1);
      high += static_cast<i64>(sum.of[1]) >> width;
      const int used = static_cast<int>(bits_of(static_cast<f64>(high)) >> 52 & 2047) - 1022;
      const int room = used >= 62 ? 0 : static_cast<int>(lesser(width, 62 - used));
      const u64 rest = low & ((u64{1} << (width - room)) - 1);
      high = static_cast<i64>(static_cast<u64>(high) << room | low >> (width - room) | (rest != 0));
      unit -= room;
    }
    return static_cast<Real>(scaled(static_cast<Real>(high), unit));
  }

private:
  /// The exponent of the highest limb's last bit.
  LS_FN static int unit_of(u32 scale, int width) { return static_cast<int>(scale) - F::top_exponent / 2 - width; }
  LS_FN static f64 scaled(Real x, int exponent) {
    if constexpr (same<Real, f32>)
      return x * power_of_two(exponent);
    else
      return x * power_of_two(exponent / 2) * power_of_two(exponent - exponent / 2);
  }
  LS_FN static f64 power_of_two(int exponent) { return format<f64>::from(static_cast<u64>(exponent + 1023) << 52); }
};

}  // namespace lockstep::order
