// Partial products of floats, for a product that is computed in pieces. See ir/ops/scaled_product.hpp.
#pragma once

#include <lockstep/array/handle.hpp>

namespace lockstep::arrays {

/// Both have the same shape. The scales are int64.
struct scaled_array {
  array significands, scales;
};

/// The product over the first axis, still scaled.
[[nodiscard]] scaled_array partial_prod(const char* call, const scaled_array& factors);
/// The plain floats that it stands for.
[[nodiscard]] array unscaled(const char* call, const scaled_array& product);

}  // namespace lockstep::arrays
