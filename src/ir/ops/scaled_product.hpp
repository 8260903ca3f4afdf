// Products of floats that do not overflow or underflow inside a tree.
//
// A partial product is a significand and an integer scale, and stands for significand * step^(2 * scale). The step is
// 2^96 for float32 and 2^768 for float64. Two significands are multiplied as they are, unless their product would leave
// the normal range. Then each is first multiplied or divided by the step, which is exact, and the scale changes by one.
// So a tree that stays in the range has the bits of plain products. Scans do the same.
#pragma once

#include "ir/ops/ops.hpp"

namespace lockstep::ir {

struct scaled_element {
  element significand;
  value scale;
};

/// The product of two real or complex floats. Its scale, of type `scale_type`, is -1, 0 or 1.
[[nodiscard]] scaled_element scaled_product(element a, element b, dtype scale_type);

/// Whether a plain product is finite and far enough from zero to need no scaling.
[[nodiscard]] value is_in_range(element product);

/// The number that a significand and a scale stand for. It may overflow or underflow.
[[nodiscard]] element unscale(element significand, value scale);

}  // namespace lockstep::ir
