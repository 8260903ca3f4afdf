// Gives variables that never meet, such as two species of particles, a loop each.
#pragma once

#include "passes/pass.hpp"

namespace lockstep::compiler {

/// Splits a replayed loop if each piece then fits one kernel. See also probes.hpp.
bool split_into_kernels(computation& work, const pass_context& context);

/// Splits a replayed loop that is no stencil if each piece then is one, or fits one kernel.
bool split_into_stencils(computation& work, const pass_context& context);

}  // namespace lockstep::compiler
