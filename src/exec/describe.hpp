// `LOCKSTEP_DUMP=plan`: what was fused, and why a loop was not.
#pragma once

#include "exec/plan.hpp"
#include "passes/fuse.hpp"

namespace lockstep::compiler {

/// Writes one line for each group to standard error.
void describe(const ir::graph& graph, const fusion& fused, planner& plans);

}  // namespace lockstep::compiler
