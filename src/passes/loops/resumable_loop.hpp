// Rewrites a loop, with the loops inside it, so that a launch can stop after a budget of work and the next can go on.
#pragma once

#include "passes/cost_model.hpp"

namespace lockstep::compiler {

/// A conditional loop whose state arrays all have the shape of its space. They are:
///
///   the original state
///   an int32 for the iterations that are left; where the original has a condition, it starts as 1
///   the progress of inner loops, which starts as zeros
///   an int32 budget, in the operations of `cost_model`
///
/// An element has finished if some of its budget is left. Otherwise, run the loop again on its results, with a new
/// budget. The results and the failed checks are those of the original, however the budgets fall.
struct resumable_loop {
  std::shared_ptr<const ir::loop> loop;
  std::vector<std::pair<dtype, ir::word>> constants;  ///< the scalars that follow the original's
};

/// Expects a loop that has a space, writes no slices and has no changing scalars. An inner loop without
/// loops of its own may have affine ones.
[[nodiscard]] resumable_loop make_resumable(const ir::loop& original, const cost_model& speed);

}  // namespace lockstep::compiler
