// What the library says on standard error.
#pragma once

#include <string_view>

namespace lockstep::runtime {

/// Whether `LOCKSTEP_DUMP` lists "plan", "source" or "ptx". The kernel cache dumps the last two itself.
[[nodiscard]] bool dumping(std::string_view topic);

/// Writes "lockstep: warning: TEXT", unless this process has written the same text before.
void warn_once(std::string_view text);

}  // namespace lockstep::runtime
