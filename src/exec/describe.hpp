// `LOCKSTEP_DUMP=plan`: what was fused, and why a loop was not.
#pragma once

#include "exec/planner.hpp"

namespace lockstep::compiler {

/// A line for each group of the graph, and then the same for the body of each loop that is replayed.
[[nodiscard]] std::string describe(const ir::graph& graph, planner& plans);

}  // namespace lockstep::compiler
