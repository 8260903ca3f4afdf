// Collects the stages of one kernel into a step of a plan.
#pragma once

#include "exec/planner.hpp"

namespace lockstep::compiler {

/// A kernel that has been written, with its results' addresses and all that it allocates.
struct stage {
  kernel_writer::finished written;
  std::vector<ir::word> constants;
  std::vector<allocation> allocations;
  /// The slots of which it reads other elements than those at its own position.
  std::vector<int> scattered_reads;
};

[[nodiscard]] step step_of_stages(std::vector<stage> stages, std::int64_t rows, planner& owner);

}  // namespace lockstep::compiler
