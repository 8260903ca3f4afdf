// Short lists and NumPy arrays that operations only read, as `a[:, [2, 0, 1]]` and `v + [0, 0, g]` do.
//
// A time loop passes the same ones in every step. A new upload each time would cost a copy, and hide the loop, since
// each step would read another array. So those that have come twice stay on the device.
#pragma once

#include <lockstep/array/handle.hpp>

#include <span>

namespace lockstep::python {

/// As `detail::upload`, for elements in C order. The result may be read-only, and must not reach the user.
[[nodiscard]] array upload_constant(std::span<const std::byte> elements, dtype type, const shape& extents, device on);

/// Frees their memory.
void forget_constants();

}  // namespace lockstep::python
