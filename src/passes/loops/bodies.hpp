// Treats the body of a replayed loop as a graph of its own.
#pragma once

#include "passes/pass.hpp"

namespace lockstep::compiler {

/// Finds the plain loops inside each body, and then runs `inner_passes` on it. A stencil keeps its body, unless that
/// holds a long loop.
bool optimise_bodies(computation& work, const pass_context& context, pass_function* inner_passes);

}  // namespace lockstep::compiler
