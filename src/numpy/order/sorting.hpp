// What the random generators need of sorting and selecting.
#pragma once

#include <lockstep/array/handle.hpp>

namespace lockstep::arrays {

/// `argsort`, but quicker for integers that are spread evenly over much of their type, and far slower for others.
[[nodiscard]] array argsort_uniform(const char* call, array keys, int axis = -1);

/// The first `count` of `flatnonzero(mask)`, which must have that many. It does not wait for the device.
[[nodiscard]] array first_nonzero(const char* call, array mask, std::int64_t count);

}  // namespace lockstep::arrays
