// Elements on their way from the host into an array.
#pragma once

#include "trace/state.hpp"

namespace lockstep::arrays {

/// A new array of `count` elements with memory of its own, unless it has none. The caller uploads all of them.
[[nodiscard]] array make_upload_target(std::size_t count, dtype type, const shape& extents, runtime::device& target);

}  // namespace lockstep::arrays
