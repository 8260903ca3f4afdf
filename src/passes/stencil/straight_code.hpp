// Runs a stretch of strided writes to one grid, such as red-black sweeps, as one tiled pass over memory.
#pragma once

#include "passes/pass.hpp"

namespace lockstep::compiler {

/// Makes each such stretch, with the elementwise work before it and after it, a loop of one iteration and no state, if
/// the device would run that as a stencil. It declines a stretch of fewer than three strided writes.
bool tile_straight_code(computation& work, const pass_context& context);

}  // namespace lockstep::compiler
