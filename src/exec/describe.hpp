// `LOCKSTEP_DUMP=plan`: what was fused, and why a loop was not.
#pragma once

#include "exec/planner.hpp"

namespace lockstep::compiler {

/// A line for each group of the graph, and then the same for the body of each loop that is replayed.
[[nodiscard]] std::string describe(const ir::graph& graph, planner& plans);

/// " at file:line" of the user's program, or nothing if that is not known.
[[nodiscard]] std::string at_line(const ir::graph& graph, int id);

/// For a loop that is neither one kernel nor a stencil: the clause after "because".
[[nodiscard]] std::string why_replayed(const ir::loop& loop, planner& plans);

}  // namespace lockstep::compiler
