// Brings together the `add.at` calls that deposit each particle on several cells.
#pragma once

#include "passes/pass.hpp"

namespace lockstep::compiler {

/// Makes one routine of successive large scatters that add floats to the same array, if nothing reads it in between.
/// Each is still rounded by itself. See routines/scatter/joint_kernels.h for what a GPU gains.
bool join_scatters(computation& work, const pass_context& context);

}  // namespace lockstep::compiler
