// A launch of a user's kernel while the profiler or the verifier is on.
#pragma once

#include "runtime/backend.hpp"
#include "runtime/kernel.hpp"

namespace lockstep::runtime {

/// In place of `on.launch_kernel(launch)`. With a second device it waits for the kernel, and throws `mismatch_error`.
void launch_instrumented(device& target, stream& on, const kernel_launch& launch);

}  // namespace lockstep::runtime
