// Gives each component of a loop's vectors an array of its own, so that (n, 3) is as fast as three times (n,).
#pragma once

#include "passes/pass.hpp"

namespace lockstep::compiler {

/// Takes the short axes of a replayed loop's arrays apart, if each piece of the loop then fits one kernel or is a
/// stencil. The components are copied out before the loop, and back after it.
bool split_components(computation& work, const pass_context& context);

/// The same for a loop that stays replayed, if its body takes components one at a time or reduces over them. Its
/// kernels then read and write whole arrays, and fewer of them are needed.
bool split_replayed_components(computation& work, const pass_context& context);

}  // namespace lockstep::compiler
