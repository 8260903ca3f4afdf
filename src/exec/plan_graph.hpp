// Lowers a graph to a plan: fuses it, and writes a kernel for each group.
#pragma once

#include "exec/planner.hpp"

namespace lockstep::compiler {

[[nodiscard]] plan plan_graph(const ir::graph& graph, planner& owner);

}  // namespace lockstep::compiler
