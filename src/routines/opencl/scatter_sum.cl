// Scatter-add of floats in integer limbs, as in order/exact_sum.hpp. Scaling by powers of two is exact, so float32 needs
// no float64 for it. Each part of a number has a place of its own.

enum {
  limbs = sizeof(Part) / 4,
  precision = limbs == 1 ? 24 : 53,
  top_exponent = limbs == 1 ? 255 : 2047,
  // Scales:
  untouched = 0,
  minus_zero,
  plus_infinity = top_exponent + 1,
  minus_infinity,
  not_a_number,
};

LS_INLINE u32 scale_of(Part x) {
  const u32 exponent = AS_BITS(x) >> (precision - 1) & top_exponent;
  if (exponent == top_exponent) return x != x ? not_a_number : x < 0 ? minus_infinity : plus_infinity;
  return AS_BITS(x) == (Bits)1 << (8 * sizeof(Bits) - 1) ? minus_zero : exponent + (exponent == 0) + 1;
}

LS_INLINE int unit_of(u32 scale, int width) { return i32(scale) - top_exponent / 2 - width; }
LS_INLINE Part power_of_two(int exponent) { return AS_PART((Bits)(exponent + top_exponent / 2) << (precision - 1)); }
LS_INLINE Part scaled(Part x, int exponent) { return x * power_of_two(exponent / 2) * power_of_two(exponent - exponent / 2); }

LS_INLINE void split(Part x, u32 scale, int width, u64* parts) {
  EACH(k, limbs) parts[k] = 0;
  if (scale >= plus_infinity) {
    parts[0] = x == INFINITY;
    return;
  }
  Part rest = scaled(x, -unit_of(scale, width));
  if (limbs == 2) {
    parts[0] = i64(rest);
    rest = (rest - (Part)i64(rest)) * power_of_two(width);
  }
  const i64 doubled = i64(2 * rest);
  parts[limbs - 1] = doubled - doubled / 2;
}

LS_INLINE Part rounded(global const u64* sum, u32 scale, int width) {
  if (scale == minus_zero) return -0.0f;
  if (scale == plus_infinity) return INFINITY;
  if (scale == minus_infinity && sum[0] == 0) return -INFINITY;
  if (scale >= minus_infinity) return NAN;
  int unit = unit_of(scale, width);
  i64 high = sum[0];
  if (limbs == 2) {
    const u64 low = sum[1] & ((1UL << width) - 1);
    high += i64(sum[1]) >> width;
    const int used = i32(u64(AS_BITS((Part)high)) >> 52 & 2047) - 1022, room = used >= 62 ? 0 : min(width, 62 - used);
    high = u64(high) << room | low >> (width - room) | ((low & ((1UL << (width - room)) - 1)) != 0);
    unit -= room;
  }
  return scaled((Part)high, unit);
}

#define TERM(part) AT(Part, values)[THREAD * job.value_step * PARTS + part]

KERNEL(measure) {
  TAKE_TERM;
  global u32* const scales = AT(u32, scales) + SLOT_OF(offset) * PARTS;
  EACH(part, PARTS) if (scales[part] < scale_of(TERM(part))) atomic_max(scales + part, scale_of(TERM(part)));
}

KERNEL(deposit) {
  TAKE_TERM;
  const i64 first = SLOT_OF(offset) * PARTS;
  EACH(part, PARTS) {
    u64 term[limbs];
    split(TERM(part), AT(u32, scales)[first + part], job.limb_width, term);
    EACH(k, limbs) add_wide(AT(u64, tallies) + (first + part) * limbs + k, term[k]);
  }
}

/// Declares the `cell` of the thread's place, or leaves if it has no term.
#define TAKE_PLACE                                                                  \
  if (THREAD >= job.slots * PARTS || AT(u32, scales)[THREAD] == untouched) return; \
  global Part* const cell = AT(Part, cells) + CELL_OF(THREAD / PARTS) * PARTS + THREAD % PARTS

/// Makes each old value the first term.
KERNEL(open_sums) {
  TAKE_PLACE;
  const u32 scale = AT(u32, scales)[THREAD] = max(AT(u32, scales)[THREAD], scale_of(*cell));
  u64 term[limbs];
  split(*cell, scale, job.limb_width, term);
  EACH(k, limbs) AT(u64, tallies)[THREAD * limbs + k] = term[k];
}

KERNEL(close_sums) {
  TAKE_PLACE;
  *cell = rounded(AT(u64, tallies) + THREAD * limbs, AT(u32, scales)[THREAD], job.limb_width);
}
