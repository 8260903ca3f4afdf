#include "ir/ops/meaning.hpp"

#include "ir/ops/combiners.hpp"

#include <cmath>
#include <limits>

namespace lockstep::ir::meaning {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

value saturate(value real, dtype type) {
  const auto low = static_cast<double>(lowest(type));
  const double past_high = std::ldexp(1.0, bits_of(type) - (is_signed(type) ? 1 : 0));
  const value inside = select((real >= low) & (real < past_high), real, 0);
  const value whole = convert(type, convert(bytes_of(type) < 4 ? int32 : type, inside));
  return select(real >= past_high, constant_bits(type, highest(type)), select(real < low, low, whole));
}

value cast_part(value a, dtype type) {
  if (is_float(a.type) && is_integer(type)) return saturate(a, type);
  return convert(type, is_float(type) && bytes_of(a.type) < 4 && a.type != bool_ ? convert(int32, a) : a);
}

struct division {
  value quotient, rest;
};

/// Truncating division that cannot trap.
division divide_integers(value a, value b) {
  const value flips = is_signed(a.type) ? b == -1 : constant(bool_, 0);
  const value divisor = select((b == 0) | flips, 1, b);
  const value quotient = a / divisor;
  return {select(b == 0, 0, select(flips, -a, quotient)), a - quotient * divisor};
}

division floor_division(value a, value b) {
  if (is_unsigned(a.type)) return divide_integers(a, b);
  const auto adjusted = [&](value quotient, value rest) {
    const value wraps = (rest != 0) & ((rest < 0) ^ (b < 0));
    return division{select(wraps, quotient - 1, quotient), select(wraps, rest + b, rest)};
  };
  if (is_signed(a.type)) {
    const division truncated = divide_integers(a, b);
    return adjusted(truncated.quotient, truncated.rest);
  }
  const value rest = real_fmod(a, b), zero = constant(a.type, 0);
  const division near = adjusted((a - rest) / b, rest);
  // `near.quotient` is a whole number up to rounding.
  const value below = floor(near.quotient), whole = select(near.quotient - below > 0.5, below + 1, below);
  return {select(b == 0, a / b, select(near.quotient == 0, copysign(zero, a / b), whole)),
          select(rest == 0, copysign(zero, b), near.rest)};
}

value integer_power(value base, value exponent) {
  value result = constant(base.type, 1), square = base;
  for (int bit = 0; bit < bits_of(base.type); ++bit) {
    result = select((exponent & constant_bits(base.type, word{1} << bit)) != 0, result * square, result);
    square = square * square;
  }
  if (is_unsigned(base.type)) return result;
  return select((exponent < 0) & (base != 1) & (base != -1), 0, result);
}

value shift_fits(value count) { return bit_cast(unsigned_type(bytes_of(count.type)), count) < bits_of(count.type); }

}  // namespace

element cast(element a, dtype type) {
  if (type == bool_ && a.is_complex()) return (a.re != 0) | (a.im != 0);
  const dtype part = part_type(type);
  if (!is_complex(type)) return cast_part(a.re, part);
  return {cast_part(a.re, part), a.is_complex() ? convert(part, a.im) : constant(part, 0)};
}

element negative(element a) { return a.is_complex() ? element{-a.re, -a.im} : -a.re; }

element abs(element a) {
  if (a.is_complex()) return math(op::hypot, {a.re, a.im});
  if (is_float(a.re.type)) return ir::abs(a.re);
  return is_signed(a.re.type) ? select(a.re < 0, -a.re, a.re) : a.re;
}

element sign(element a) {
  if (!a.is_complex()) return select(a.re == 0, 0, select(a.re > 0, 1, select(a.re < 0, -1, a.re)));
  const value length = abs(a).re, lost = isnan(a) | (isinf(a.re) & isinf(a.im));
  const auto part = [&](value x) {
    const value quotient = select(isinf(x), copysign(constant(x.type, 1), x), x / length);
    return select(lost, std::numeric_limits<double>::quiet_NaN(), select(length == 0, 0, quotient));
  };
  return {part(a.re), part(a.im)};
}

element sqrt(element a) {
  if (!a.is_complex()) return ir::sqrt(a.re);
  // Scaling by an even power of two keeps the sum from overflow and from subnormals.
  const value big = (ir::abs(a.re) > 1) | (ir::abs(a.im) > 1), one = constant(a.re.type, 1);
  const value down = select(big, 0.25 * one, 0x1p54), up = select(big, 2 * one, 0x1p-27);
  const value x = a.re * down, y = a.im * down;
  const value larger = select(isinf(a.im), infinity, ir::sqrt(0.5 * (ir::abs(x) + math(op::hypot, {x, y}))) * up);
  const value smaller = select(isinf(a.im), infinity, select(larger == 0, 0, ir::abs(a.im) / (2 * larger)));
  return {select(a.re < 0, smaller, larger), copysign(select(a.re < 0, larger, smaller), a.im)};
}

value isnan(element a) { return !equal(a, a); }

value isinf(element a) {
  if (a.is_complex()) return isinf(a.re) | isinf(a.im);
  return is_float(a.re.type) ? ir::abs(a.re) == infinity : constant(bool_, 0);
}

value isfinite(element a) { return is_float(a.re.type) ? generic::is_finite(a) : constant(bool_, 1); }

// Devices disagree on the sign of a NaN that they make, so it must not reach a number.
value signbit(value a) { return (generic::bits_of(a) < 0) & (a == a); }
value copysign(value magnitude, value sign) { return select(signbit(sign), -ir::abs(magnitude), ir::abs(magnitude)); }

element add(element a, element b) { return a.re.type == bool_ ? a.re | b.re : generic::add(a, b); }

element subtract(element a, element b) { return a.is_complex() ? element{a.re - b.re, a.im - b.im} : a.re - b.re; }

element multiply(element a, element b) { return a.re.type == bool_ ? a.re & b.re : generic::multiply(a, b); }

element divide(element a, element b) {
  if (!a.is_complex()) return a.re / b.re;
  const value wide = ir::abs(b.re) >= ir::abs(b.im), by_zero = (b.re == 0) & (b.im == 0);
  const value larger = select(wide, b.re, b.im), smaller = select(wide, b.im, b.re);
  const value ratio = smaller / larger, factor = 1 / (larger + smaller * ratio);
  const value re = select(wide, a.re + a.im * ratio, a.re * ratio + a.im);
  const value im = select(wide, a.im - a.re * ratio, a.im * ratio - a.re);
  return where(by_zero, {a.re * infinity, a.im * infinity}, {re * factor, im * factor});
}

value floor_divide(value a, value b) { return floor_division(a, b).quotient; }
value remainder(value a, value b) { return floor_division(a, b).rest; }
value fmod(value a, value b) { return is_float(a.type) ? real_fmod(a, b) : divide_integers(a, b).rest; }

element pow(element a, element b) {
  if (!a.is_complex()) return is_float(a.re.type) ? math(op::pow, {a.re, b.re}) : integer_power(a.re, b.re);
  const value zero = constant(a.re.type, 0);
  const element general = complex_math(op::exp, multiply(b, complex_math(op::log, a)));
  return where(equal(b, {zero, zero}), {zero + 1, zero},
               where(equal(a, {zero, zero}) & (b.re > 0), {zero, zero}, general));
}

value left_shift(value a, value count) { return select(shift_fits(count), a << (count & (bits_of(a.type) - 1)), 0); }

value right_shift(value a, value count) {
  const value shifted = a >> select(shift_fits(count), count, bits_of(a.type) - 1);
  return is_signed(a.type) ? shifted : select(shift_fits(count), shifted, 0);
}

value equal(element a, element b) { return generic::equal(a, b); }
value less(element a, element b) { return generic::less(a, b); }
element minimum(element a, element b) { return a.re.type == bool_ ? a.re & b.re : generic::extreme(a, b, true); }
element maximum(element a, element b) { return a.re.type == bool_ ? a.re | b.re : generic::extreme(a, b, false); }
element where(value mask, element a, element b) { return generic::where(mask, a, b); }

}  // namespace lockstep::ir::meaning
