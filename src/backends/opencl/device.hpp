// The OpenCL back end's devices.
#pragma once

#include "runtime/backend.hpp"

namespace lockstep::opencl {

/// The same hardware as a further device, which lacks this set of `runtime::ability` too.
[[nodiscard]] runtime::device& without(runtime::device& real, unsigned abilities);

}  // namespace lockstep::opencl
