// Chooses where, within its period, a loop begins.
#pragma once

#include "passes/loops/find_runs.hpp"

namespace lockstep::compiler {

/// How many nodes after `first` an iteration should begin: between two of the user's statements, where the fewest
/// arrays are held. Of those places it is the first, unless another has at most half as many bytes to hand on.
/// `pattern` is two later periods.
[[nodiscard]] int first_statement(const ir::graph& graph, const run& pattern, int first);

}  // namespace lockstep::compiler
