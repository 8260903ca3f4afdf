// Runs a plan.
#pragma once

#include "exec/plan.hpp"

#include <memory>
#include <span>
#include <vector>

namespace lockstep::compiler {

using values = std::vector<std::shared_ptr<runtime::memory>>;

struct plan_input {
  std::shared_ptr<runtime::memory> memory;
  bool disposable;  ///< nothing else refers to it, so a result may take its place
};

/// Queues the plan's launches on the device's default stream and returns its outputs. It compiles and allocates all
/// that it needs before the first launch, so if it throws, no input has changed.
[[nodiscard]] values execute(runtime::device& device, math_mode mode, const plan& steps,
                             std::span<const plan_input> inputs, std::span<const ir::word> scalars,
                             std::span<const ir::word> table);

}  // namespace lockstep::compiler
