// The memory that a launch's arguments lead to.
#pragma once

#include "runtime/kernel.hpp"

#include <cstddef>
#include <vector>

namespace lockstep::runtime {

/// What one address among the arguments can reach.
struct argument_range {
  std::size_t parameter;
  std::size_t place;  ///< of the address, in the parameter's bytes
  std::byte* address;
  std::byte *first, *last;
  double used_bytes;  ///< less than from first to last if there are strides
  bool writes;
  detail::value_form element;
};

/// Of each parameter that is a span or an mdspan, and is not empty.
[[nodiscard]] std::vector<argument_range> views_of(const kernel_launch& launch);

}  // namespace lockstep::runtime
