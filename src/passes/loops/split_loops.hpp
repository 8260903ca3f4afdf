// Takes a loop that fits no one kernel apart, into loops that do or that are stencils.
#pragma once

#include "exec/plan.hpp"
#include "passes/loops/roll_loops.hpp"

namespace lockstep::compiler {

/// Variables that never meet, such as two species of particles, get a loop each. A few elements that are recorded on
/// each iteration, as in `path[step] = x[0]`, are computed a second time in a small loop, which gives the same bits.
/// The components of vectors become variables of their own, and arrays in different orders are transposed to one.
/// Nodes are renumbered, and `node_origins` no longer holds.
[[nodiscard]] rolled split_loops(rolled work, planner& plans);

}  // namespace lockstep::compiler
