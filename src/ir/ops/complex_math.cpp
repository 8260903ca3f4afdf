// The elementary functions of a complex number, from the real ones. Each selects between formulas, and never branches.
#include "ir/ops/meaning.hpp"

#include <limits>
#include <numbers>

namespace lockstep::ir::meaning {
namespace {

constexpr double nan = std::numeric_limits<double>::quiet_NaN();
constexpr double ln2 = std::numbers::ln2, half_pi = std::numbers::pi / 2;

value of(op function, value x) { return math(function, {x}); }
value angle(value y, value x) { return math(op::atan2, {y, x}); }
value with_sign(double magnitude, value sign) { return copysign(constant(sign.type, magnitude), sign); }
double by_width(value model, double for_float, double for_double) {
  return model.type == float32 ? for_float : for_double;
}

element times_i(element z) { return {-z.im, z.re}; }
element over_i(element z) { return {z.im, -z.re}; }
element times(element z, double factor) { return {z.re * factor, z.im * factor}; }

/// Whether 1 is negligible compared with z.
value is_huge(element z) {
  const double limit = by_width(z.re, 0x1p25, 0x1p54);
  return (ir::abs(z.re) > limit) | (ir::abs(z.im) > limit);
}

/// Past this, an exponential may overflow where its product with a sine does not, so it is taken in two halves.
value is_steep(value x) { return x > by_width(x, 80, 700); }

/// growth(x) (cos y + i sin y), where `growth` is exp or exp2.
element spiral(op growth, value x, value y) {
  const value steep = is_steep(x), first = of(growth, select(steep, 0.5 * x, x)), second = select(steep, first, 1);
  const value lost = isinf(x) & !isfinite(y);
  return {select(lost, first, first * of(op::cos, y) * second),
          select(y == 0, y, select(lost & (x < 0), with_sign(0, y), first * of(op::sin, y) * second))};
}

element exp_less_one(element z) {
  const element whole = spiral(op::exp, z.re, z.im);
  const value half = of(op::sin, 0.5 * z.im);
  const value near = of(op::expm1, z.re) * of(op::cos, z.im) - 2 * half * half;
  return {select(ir::abs(z.re) < 1, near + 0, whole.re - 1), whole.im};
}

/// start + a² + b², with the rounding errors of the squares added back.
value plus_squares(value start, value a, value b) {
  const auto error = [](value x) { return emit(prim::fma, x.type, {x, x, -(x * x)}); };
  return start + a * a + b * b + (error(a) + error(b));
}

/// Where `near` holds, |z|² is 1 + `excess`, which keeps the digits that |z| would lose.
element logarithm(element z, value near, value excess) {
  const value tiny = (ir::abs(z.re) < 0x1p-60) & (ir::abs(z.im) < 0x1p-60), one = constant(z.re.type, 1);
  const value scale = select(is_huge(z), 0.5, select(tiny, 0x1p60, one));
  const value undone = select(is_huge(z), ln2, select(tiny, -60 * ln2, 0 * one));
  const value far = of(op::log, math(op::hypot, {z.re * scale, z.im * scale})) + undone;
  return {select(near, 0.5 * of(op::log1p, excess), far), angle(z.im, z.re)};
}

element logarithm(element z) {
  const value x = ir::abs(z.re), y = ir::abs(z.im), larger = select(x < y, y, x), smaller = select(x < y, x, y);
  return logarithm(z, (larger > 0.6) & (larger < 1.4), plus_squares(constant(x.type, -1), larger, smaller));
}

element log_of_one_plus(element z) {
  const value near = (z.re > -0.4) & (z.re < 0.5) & (ir::abs(z.im) < 1);
  return logarithm({1 + z.re, z.im}, near, plus_squares(2 * z.re, z.im, z.re));
}

/// sinh if `odd`, and else cosh.
element hyperbolic(element z, bool odd) {
  const value steep = is_steep(ir::abs(z.re)), x = select(steep, 0.5 * z.re, z.re);
  const value s = of(op::sinh, x), c = of(op::cosh, x), second = select(steep, 2 * c, 1), lost = !isfinite(z.im);
  const value re = (odd ? s : c) * of(op::cos, z.im) * second, im = (odd ? c : s) * of(op::sin, z.im) * second;
  if (odd) return {select(lost & ((z.re == 0) | isinf(z.re)), z.re, re), select(z.im == 0, z.im, im)};
  return {select(lost & isinf(z.re), c, re),
          select(z.im == 0, with_sign(1, z.re) * z.im, select(lost & (z.re == 0), z.re, im))};
}

element hyperbolic_tangent(element z) {
  // Kahan's form. Past the threshold tanh(x) rounds to 1, and sinh(x) is on its way to overflow.
  const value t = of(op::tan, z.im), s = of(op::sinh, z.re);
  const value beta = 1 + t * t, below = 1 + beta * s * s;
  const value far = ((ir::abs(z.re) > by_width(z.re, 10, 20)) & isfinite(z.im)) | isinf(z.re);
  const value re = select(far, with_sign(1, z.re), beta * ir::sqrt(1 + s * s) * s / below);
  const value im = select(far, 4 * (t / beta) * of(op::exp, -2 * ir::abs(z.re)), t / below);
  return {select(z.re == 0, z.re, re), select((z.im == 0) | isinf(z.re), with_sign(0, z.im), im)};
}

/// asin if `sine`, and else acos. Kahan's forms, whose products of square roots never cancel.
element inverse_wave(element z, bool sine) {
  const element less = sqrt(element{1 - z.re, -z.im}), more = sqrt(element{1 + z.re, z.im});
  const value huge = is_huge(z), y = ir::abs(z.im);
  const value spread = select(huge, abs(times(z, 0.5)).re, ir::abs(less.re * more.im - less.im * more.re));
  const value height = copysign(of(op::asinh, spread) + select(huge, ln2, constant(y.type, 0)), z.im);
  if (sine)
    return {select(z.re == 0, z.re, angle(z.re, select(huge, y, less.re * more.re - less.im * more.im))), height};
  const value turn = angle(select(huge, y, less.re), select(huge, z.re, more.re));
  return {select(z.re == 0, half_pi, select(huge, turn, 2 * turn)), -height};
}

element inverse_cosh(element z) {
  const element w = inverse_wave(z, false);
  return {ir::abs(w.im), copysign(w.re, z.im)};
}

element inverse_tanh(element z) {
  const value x = ir::abs(z.re), y = ir::abs(z.im), huge = is_huge(z), length = abs(times(z, 0.5)).re;
  const value usual = 0.25 * of(op::log1p, 4 * x / ((1 - x) * (1 - x) + y * y));
  const value at_pole = 0.5 * (ln2 - of(op::log, y));  // where y² may underflow
  const value re = select(huge, 0.25 * x / length / length, select((x == 1) & (y < 0x1p-30), at_pole, usual));
  const value im = select(huge, half_pi, 0.5 * angle(2 * y, (1 - x) * (1 + x) - y * y));
  return {copysign(select((x == 0) | isinf(z), 0, re), z.re), copysign(select(isnan(z) & !isinf(y), nan, im), z.im)};
}

}  // namespace

element complex_math(op code, element z) {
  switch (code) {
    case op::exp: return spiral(op::exp, z.re, z.im);
    case op::exp2: return spiral(op::exp2, z.re, z.im * ln2);
    case op::expm1: return exp_less_one(z);
    case op::log: return logarithm(z);
    case op::log2: return times(logarithm(z), std::numbers::log2e);
    case op::log10: return times(logarithm(z), std::numbers::log10e);
    case op::log1p: return log_of_one_plus(z);
    case op::sinh: return hyperbolic(z, true);
    case op::cosh: return hyperbolic(z, false);
    case op::tanh: return hyperbolic_tangent(z);
    case op::sin: return over_i(hyperbolic(times_i(z), true));
    case op::cos: return hyperbolic(times_i(z), false);
    case op::tan: return over_i(hyperbolic_tangent(times_i(z)));
    case op::asin: return inverse_wave(z, true);
    case op::acos: return inverse_wave(z, false);
    case op::asinh: return over_i(inverse_wave(times_i(z), true));
    case op::acosh: return inverse_cosh(z);
    case op::atanh: return inverse_tanh(z);
    default: return over_i(inverse_tanh(times_i(z)));
  }
}

}  // namespace lockstep::ir::meaning
