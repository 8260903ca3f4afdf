// Sums of floats in integers, which commute, so that the order of the terms changes no bit.
//
// A cell's scale is the largest scale among its terms. Each term is rounded to a multiple of a unit that follows from
// the scale, and split into limbs: one for float32, two for float64. Limbs leave room for the carries of all terms.
// Terms are scaled in the type `Wide`, which is `Part` or float64 and gives the same sums either way.

CONSTANT(limb_count, sizeof(Part) / 4);

typedef struct {
  u64 of[limb_count];  ///< in two's complement, the highest first
} limbs;

// Between `minus_zero` and `plus_infinity` lie the scales of the finite numbers: the biased exponent plus one.
CONSTANT(untouched, 0);
CONSTANT(minus_zero, 1);
CONSTANT(plus_infinity, top_exponent + 1);
CONSTANT(minus_infinity, top_exponent + 2);
CONSTANT(not_a_number, top_exponent + 3);

FUNCTION u32 scale_of(Part x) {
  const Bits bits = bits_of(x);
  const u32 exponent = (u32)((bits & ~sign_bit()) >> (precision - 1));
  if (exponent == top_exponent) return x != x ? not_a_number : x < 0 ? minus_infinity : plus_infinity;
  return bits == sign_bit() ? minus_zero : exponent + (exponent == 0) + 1;
}

/// The exponent of the highest limb's last bit.
FUNCTION int unit_of(u32 scale, int width) { return (int)scale - top_exponent / 2 - width; }

FUNCTION Wide power_of_two(int exponent) {
  return wide_from_bits(sizeof(Wide) == 8 ? (u64)(exponent + 1023) << 52 : (u64)(exponent + 127) << 23);
}

/// The exponent may lie outside the range of `Part`.
FUNCTION Wide scaled_by(Part x, int exponent) {
  if (sizeof(Wide) > sizeof(Part)) return x * power_of_two(exponent);
  return x * power_of_two(exponent / 2) * power_of_two(exponent - exponent / 2);
}

/// Each limb is at most 2^`width` in size. Where the sum is not finite, the limbs count the terms of +infinity.
FUNCTION limbs split(Part x, u32 scale, int width) {
  limbs parts = {{0}};
  Wide rest = scale < plus_infinity ? scaled_by(x, -unit_of(scale, width)) : (Wide)(bits_of(x) == infinity_bits());
  if (limb_count == 2) {
    const i64 high = (i64)rest;
    parts.of[0] = high;
    rest = (rest - (Wide)high) * power_of_two(width);
  }
  const i64 doubled = (i64)(2 * rest);
  parts.of[limb_count - 1] = doubled - doubled / 2;  // halves round away from zero
  return parts;
}

/// Whether `x` loses nothing at this scale, and so at any lesser one that holds it. If so, it gives the limbs.
FUNCTION bool split_exactly(Part x, u32 scale, int width, limbs* parts) {
  Wide rest = scaled_by(x, -unit_of(scale, width));
  const bool has_underflowed = rest == 0 && x != 0;
  if (limb_count == 2) {
    const i64 high = (i64)rest;
    parts->of[0] = high;
    rest = (rest - (Wide)high) * power_of_two(width);
  }
  const i64 low = (i64)rest;
  parts->of[limb_count - 1] = low;
  return scale < plus_infinity && !has_underflowed && rest == (Wide)low;
}

FUNCTION u64 shifted_left(u64 bits, u32 count) { return count < 64 ? bits << count : 0; }

/// The same sum at a scale that is `steps` less, and still holds all of its terms.
FUNCTION limbs at_lesser_scale(limbs sum, u32 steps, int width) {
  const u64 low = sum.of[limb_count - 1], low_mask = ((u64)1 << width) - 1;
  if (limb_count == 2) sum.of[0] += (i64)low >> width;
  sum.of[0] = shifted_left(sum.of[0], steps);
  if (limb_count == 2) {
    sum.of[0] += steps < (u32)width ? (low & low_mask) >> (width - steps) : shifted_left(low & low_mask, steps - width);
    sum.of[limb_count - 1] = shifted_left(low, steps) & low_mask;
  }
  return sum;
}

/// The sum, rounded once. A subnormal one is exact, since all terms are multiples of the least subnormal.
FUNCTION Part rounded(limbs sum, u32 scale, int width) {
  if (scale == minus_zero) return from_bits(sign_bit());
  if (scale == plus_infinity) return from_bits(infinity_bits());
  if (scale == minus_infinity && sum.of[0] == 0) return from_bits(infinity_bits() | sign_bit());
  if (scale >= minus_infinity) return from_bits(nan_bits());
  int unit = unit_of(scale, width);
  i64 high = (i64)sum.of[0];
  if (limb_count == 2) {
    // Moves into `high` as much of the low limb as fits, and lets its last bit stand for the rest.
    const u64 low = sum.of[limb_count - 1] & (((u64)1 << width) - 1);
    high += (i64)sum.of[limb_count - 1] >> width;
    const int used = (int)(bits_of((Part)high) >> (precision - 1) & top_exponent) - (top_exponent / 2 - 1);
    const int room = used >= 62 ? 0 : (int)lesser(width, 62 - used);
    const u64 rest = low & (((u64)1 << (width - room)) - 1);
    high = (i64)((u64)high << room | low >> (width - room) | (rest != 0));
    unit -= room;
  }
  return (Part)scaled_by((Part)high, unit);
}
