#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "math/arguments.hpp"

namespace lockstep::testing {

/// A math function's values from a loop that was vectorised for this processor, with contraction allowed.
template <class T>
std::vector<T> optimised_values(std::string_view name, std::span<const argument<T>> arguments);

}  // namespace lockstep::testing
