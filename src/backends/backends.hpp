// The ways into each back end.
#pragma once

#include "runtime/backend.hpp"
#include "runtime/timer.hpp"

namespace lockstep {

namespace cuda {
[[nodiscard]] runtime::discovery discover();
[[nodiscard]] runtime::peak_rates peak_of(runtime::device& gpu);
}  // namespace cuda
namespace cpu {
[[nodiscard]] runtime::discovery discover();
[[nodiscard]] runtime::peak_rates peak_of(runtime::device& host);
}  // namespace cpu
namespace reference {
[[nodiscard]] runtime::discovery discover();
}

}  // namespace lockstep
