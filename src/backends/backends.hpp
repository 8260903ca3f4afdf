// Each back end's one way in.
#pragma once

#include "runtime/backend.hpp"

namespace lockstep {

namespace cuda {
[[nodiscard]] runtime::discovery discover();
}
namespace cpu {
[[nodiscard]] runtime::discovery discover();
}
namespace reference {
[[nodiscard]] runtime::discovery discover();
}

}  // namespace lockstep
