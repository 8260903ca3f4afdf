// The type in which a scan or a scatter combines its elements.
#pragma once

#include <lockstep/array/indexing.hpp>

#include "ir/types.hpp"

namespace lockstep::routines {

/// Integers and booleans count as unsigned wherever the sign makes no difference, so fewer kernels serve all types.
[[nodiscard]] constexpr dtype combined_type(combiner how, dtype type) {
  const bool compares = how == combiner::minimum || how == combiner::maximum;
  return ir::is_inexact(type) || (ir::is_signed(type) && compares) ? type : ir::unsigned_type(ir::bytes_of(type));
}

}  // namespace lockstep::routines
