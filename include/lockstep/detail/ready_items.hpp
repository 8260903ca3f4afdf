// For a binding to another language, which must let go of its own lock before it waits.
#pragma once

#include <lockstep/array/handle.hpp>

namespace lockstep::detail {

/// Copies the only element as it is stored, if that takes no wait and hardly any work. Otherwise it returns false, and
/// leaves any error to `read_item`.
[[nodiscard]] bool read_ready_item(const array& from, void* to);

}  // namespace lockstep::detail
