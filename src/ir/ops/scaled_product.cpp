#include "ir/ops/scaled_product.hpp"

#include "ir/ops/combiners.hpp"

namespace lockstep::ir {

value is_in_range(element product) { return generic::is_in_range(product); }

scaled_element scaled_product(element a, element b, dtype scale_type) {
  const auto [significand, scale] = generic::scaled_product(a, b, constant(scale_type, 0));
  return {significand, scale};
}

element unscale(element significand, value scale) { return generic::unscale(significand, scale); }

}  // namespace lockstep::ir
