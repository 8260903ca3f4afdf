// Brings the arrays of a loop into one order in memory, where some are in C order and others in Fortran's.
#pragma once

#include "passes/pass.hpp"

namespace lockstep::compiler {

/// Transposes the values of a replayed loop so that each is read along its own order of axes, if the loop then fits one
/// kernel or is a stencil. Arrays are transposed before the loop, and back after it. It declines a body that holds more
/// than elementwise operations and writes.
bool align_axes(computation& work, const pass_context& context);

}  // namespace lockstep::compiler
