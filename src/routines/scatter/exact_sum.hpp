// The functions of exact_sum.h for the host.
#pragma once

#include "routines/host/elements.hpp"

namespace lockstep::routines {

template <std::floating_point Element>
struct exact_sum {
  using Wide = f64;
  static Wide wide_from_bits(u64 bits) { return std::bit_cast<Wide>(bits); }

#include "routines/host/element_members.h"
#include "routines/scatter/exact_sum.h"
};

}  // namespace lockstep::routines
