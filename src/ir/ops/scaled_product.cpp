#include "ir/ops/scaled_product.hpp"

#include "ir/ops/meaning.hpp"

#include <cfloat>

namespace lockstep::ir {
namespace {

/// The step if `grows`, else its inverse if `shrinks`, and else 1.
value step_factor(dtype type, value grows, value shrinks) {
  const double step = type == float32 ? 0x1p96 : 0x1p768;
  return select(grows, step, select(shrinks, 1 / step, constant(type, 1)));
}

element times(element a, value factor) {
  return a.is_complex() ? element{a.re * factor, a.im * factor} : a.re * factor;
}

/// Whether every part may have underflowed. A product that underflows can round up to the least normal number.
value is_tiny(element a) {
  if (a.is_complex()) return is_tiny(a.re) & is_tiny(a.im);
  return abs(a.re) < 2 * (a.re.type == float32 ? FLT_MIN : DBL_MIN);
}

}  // namespace

value is_in_range(element product) { return meaning::isfinite(product) & !is_tiny(product); }

scaled_element scaled_product(element a, element b, dtype scale_type) {
  const element plain = meaning::multiply(a, b);
  const value tiny = is_tiny(plain), huge = !meaning::isfinite(plain);
  const value factor = step_factor(plain.re.type, tiny, huge);
  const element rescaled = meaning::multiply(times(a, factor), times(b, factor));
  // Rescaling does not help if a factor is zero, infinite or NaN. The plain product is then the right one.
  const value helps = is_in_range(rescaled);
  const value scale = select(tiny, -1, select(huge, 1, constant(scale_type, 0)));
  return {meaning::where(helps, rescaled, plain), select(helps, scale, 0)};
}

element unscale(element significand, value scale) {
  const value factor = step_factor(significand.re.type, scale > 0, scale < 0);
  // Three steps take any finite number out of the range.
  const value third = select((scale > 1) | (scale < -1), factor, 1);
  return times(times(times(significand, factor), factor), third);
}

}  // namespace lockstep::ir
