// Devices that are not here, played by the host, so that the code for them is tested on any machine.
#pragma once

#include <lockstep/device.hpp>

namespace lockstep::testing {

/// Gets the source that a GPU gets, compiles it for the host, and runs each thread of a block on a fiber. Its routines
/// are the host's, and it calls no library.
[[nodiscard]] device emulated_gpu();

/// The same under a watchdog, and with float64 so slow that a little of it is a long launch.
[[nodiscard]] device emulated_desktop_gpu();

/// A CPU with many threads, narrow vectors and hardly a cache, which cuts even a small grid into tiles.
[[nodiscard]] device cramped_cpu();

}  // namespace lockstep::testing
