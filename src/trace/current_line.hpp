// The line of the user's program that is being recorded.
#pragma once

#include "ir/graph/graph.hpp"
#include "runtime/diagnostics.hpp"
#include "runtime/profile/instrumentation.hpp"

namespace lockstep::arrays {

[[nodiscard]] ir::source_line ask_for_current_line();

/// 0 unless a dump or the profiler is on, and a binding can tell. It needs the recorder's lock.
[[nodiscard]] inline ir::source_line current_line() {
  if (runtime::maybe_dumping() || runtime::maybe_instrumented()) [[unlikely]] {
    return ask_for_current_line();
  }
  return 0;
}

}  // namespace lockstep::arrays
