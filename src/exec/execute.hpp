// Runs the commands of a plan.
#pragma once

#include "exec/buffer_assignment.hpp"
#include "exec/values.hpp"

namespace lockstep::compiler {

/// Queues the commands on the device's default stream, and returns their outputs. Expects that nothing is missing. It
/// allocates all that it needs before the first launch, so if it throws, no input has changed.
[[nodiscard]] values execute(runtime::device& device, assignment work, std::span<const ir::word> scalars,
                             std::span<const ir::word> table);

}  // namespace lockstep::compiler
