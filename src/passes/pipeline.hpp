// The passes between the search for loops and fusion.
#pragma once

#include "passes/pass.hpp"

namespace lockstep::compiler {

/// Runs every pass. If `dump` is not null, it gets the graph as it comes, and again after each pass that changes it.
void optimise(computation& work, pass_context context, std::string* dump);

}  // namespace lockstep::compiler
