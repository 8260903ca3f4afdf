// Joins the values that a program has kept from the iterations of a loop, without a copy for each.
#pragma once

#include <lockstep/array/handle.hpp>

#include <vector>

namespace lockstep::arrays {

/// Fewer parts with the same concatenation along `axis`: neighbours that are rows of one history become one part. If
/// there are many, it starts to compute those that are pending.
[[nodiscard]] std::vector<array> merge_kept_values(const char* call, const std::vector<array>& parts, int axis);

}  // namespace lockstep::arrays
