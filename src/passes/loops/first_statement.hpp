// Chooses where, within its period, a loop begins.
#pragma once

#include "passes/loops/find_runs.hpp"

namespace lockstep::compiler {

/// How many nodes after `first` an iteration should begin. The candidates are the places where the program holds the
/// fewest arrays, which lie between its statements. The first is chosen, unless another hands on at most half as many
/// bytes to the next iteration. `pattern` is two later periods.
[[nodiscard]] int first_statement(const ir::graph& graph, const run& pattern, int first);

}  // namespace lockstep::compiler
