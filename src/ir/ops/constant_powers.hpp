// Powers whose exponent is known when they are recorded. Their formulas cost a fraction of `pow`, have its special
// values, and are within 2 ULP over the whole range.
#pragma once

#include "ir/ops/ops.hpp"

#include <optional>

namespace lockstep::ir {

/// The operation that raises a float to this power, if there is one.
[[nodiscard]] std::optional<op> constant_power(double exponent);

namespace meaning {

/// For the exponents of `LOCKSTEP_CONSTANT_POWERS`.
value constant_power(value x, double exponent);

}  // namespace meaning
}  // namespace lockstep::ir
