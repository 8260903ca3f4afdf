// Counts as a density. One process and many must divide in the same order.
#pragma once

#include "numpy/shapes/tools.hpp"

#include <span>

namespace lockstep::arrays {

/// There are edges for each axis of the counts.
[[nodiscard]] array as_density(array counts, std::span<const array> edges);

}  // namespace lockstep::arrays
