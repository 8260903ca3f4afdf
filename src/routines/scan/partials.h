// The partial results of a scan. With IS_SCALED they carry a scale, and are otherwise elements.
#include "routines/gpu/elements.h"

#if IS_SCALED
typedef struct {
  Element significand;
  i64 scale;
} Partial;

FUNCTION Partial partial_of(Element a) {
  const Partial whole = {a, 0};
  return whole;
}

FUNCTION Element element_of(Partial a) {
  if (a.scale != 0) unscale(a.significand.part, PARTS_OF(a.significand), a.scale);
  return a.significand;
}

FUNCTION Partial join(Partial a, Partial b) {
  Partial product = {combine(a.significand, b.significand), a.scale + b.scale};
  i32 is_in_range, extra_scale;
  test_range(&is_in_range, PARTS_OF(product.significand));
  if (UNLIKELY(!is_in_range)) {
    product_significand(product.significand.part, PARTS_OF(a.significand), PARTS_OF(b.significand));
    product_scale(&extra_scale, PARTS_OF(a.significand), PARTS_OF(b.significand));
    product.scale += extra_scale;
  }
  return product;
}
#else
typedef Element Partial;
FUNCTION Partial partial_of(Element a) { return a; }
FUNCTION Element element_of(Partial a) { return a; }
FUNCTION Partial join(Partial a, Partial b) { return combine(a, b); }
#endif

/// What stands past the end of the axis. It changes only results that are never stored.
FUNCTION Partial padding(void) {
  const Element zero = {{0}};
  return partial_of(zero);
}
