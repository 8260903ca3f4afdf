// Computes a number that the host waits for before the work that it does not need.
#pragma once

#include "ir/graph/graph.hpp"

namespace lockstep::compiler {

/// Moves the arithmetic on single elements that leads to this output up to the last other node that it reads. A test
/// of a residual then follows its sum at once, and the rest of the step runs while the host records the next.
void hoist_output(ir::graph& graph, int output);

}  // namespace lockstep::compiler
