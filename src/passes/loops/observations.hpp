// Lets a loop be a stencil though it has sources and receivers at lists of cells, and a history of reductions.
//
// An *observation* is a reduction of the fields, or a gather from them, on which no field depends. The stencil logs
// what each needs: the listed cells, or the reductions of short, aligned pieces of its rows, which are subtrees of the
// whole reduction. Every few steps the observations are finished, and further loops take the rest of the old body.
#pragma once

#include "passes/pass.hpp"

namespace lockstep::compiler {

/// Takes a replayed loop if its fields are then a stencil. See also cell_lists.hpp and invariants.hpp.
bool split_observations(computation& work, const pass_context& context);

}  // namespace lockstep::compiler
