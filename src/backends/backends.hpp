// The ways into each back end.
#pragma once

#include "runtime/backend.hpp"
#include "runtime/profile/timer.hpp"

namespace lockstep {

namespace cuda {
[[nodiscard]] runtime::discovery discover();
[[nodiscard]] runtime::peak_rates peak_of(runtime::device& gpu);
}  // namespace cuda
namespace hip {
[[nodiscard]] runtime::discovery discover();
}
namespace cpu {
[[nodiscard]] runtime::discovery discover();
[[nodiscard]] runtime::peak_rates peak_of(runtime::device& host);
}  // namespace cpu
namespace opencl {
[[nodiscard]] runtime::discovery discover();
/// The same hardware as a further device, which lacks this set of `runtime::ability` too.
[[nodiscard]] runtime::device& without(runtime::device& real, unsigned abilities);
}  // namespace opencl
namespace reference {
[[nodiscard]] runtime::discovery discover();
}

}  // namespace lockstep
