// Makes the indices of a periodic grid cheap where its side is a power of two.
#pragma once

#include "passes/pass.hpp"

namespace lockstep::compiler {

/// Turns the remainder of a large array of integers by a power of two into a bitwise and.
bool mask_remainders(computation& work, const pass_context& context);

}  // namespace lockstep::compiler
