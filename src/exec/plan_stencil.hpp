// Plans several iterations of a loop as one pass over memory.
#pragma once

#include "exec/plan.hpp"

namespace lockstep::compiler::stencil {

/// A plan with the inputs and outputs of the loop's body. If the loop is no stencil, or single iterations are faster,
/// it has no steps, and its remark says why.
[[nodiscard]] plan plan_pass(const ir::loop& loop, const runtime::code_target& target, planner& owner);

}  // namespace lockstep::compiler::stencil
