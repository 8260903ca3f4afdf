// Plans several iterations of a stencil as one temporal block: a single pass over memory.
#pragma once

#include "exec/planner.hpp"

namespace lockstep::compiler {

/// A plan with the inputs and outputs of the loop's body. If the loop is no stencil, or single iterations are faster,
/// it has no steps, and its remark says why.
[[nodiscard]] plan plan_stencil(const ir::loop& loop, planner& owner);

}  // namespace lockstep::compiler
