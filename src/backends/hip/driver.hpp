// HIP's runtime behind the table of NVIDIA's driver, so that the two back ends share their devices, streams and memory.
#pragma once

#include "backends/hip/calls.hpp"

#include <string>

namespace lockstep::hip {

/// Loads and initialises the runtime. Throws `device_error`, which says what to do.
[[nodiscard]] cuda::driver load_driver();

// The rest needs that to have succeeded.

[[nodiscard]] const runtime_calls& calls();

/// "gfx90a:sramecc+:xnack-", or nothing if the runtime does not tell.
[[nodiscard]] std::string architecture_of(int ordinal);

/// Like `cuda::driver::launch`, for the host's symbol of a kernel that was built with the program.
status launch_symbol(void* symbol, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                     unsigned block_y, unsigned block_z, unsigned shared_bytes, void* stream, void** arguments,
                     void** extra);

}  // namespace lockstep::hip
