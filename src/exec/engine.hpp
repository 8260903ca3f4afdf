// The compiler's entrance: computes a recorded graph on a device, by the quickest means that the device has.
#pragma once

#include "exec/execute.hpp"
#include "passes/cost_model.hpp"

#include <map>
#include <unordered_map>

namespace lockstep::compiler {

/// One for each device. It has no lock of its own.
class engine {
public:
  explicit engine(runtime::device& device) : device_(device) {}

  /// Starts the work for `tape.outputs`, which lie among the first `count` nodes, and returns their memory. Inputs
  /// that nothing else refers to may be overwritten, but not if it throws.
  [[nodiscard]] values compute(const ir::graph& tape, int count, const std::vector<run>& runs, const values& inputs,
                               std::span<const ir::word> scalars, math_mode mode);

  void forget_plans();

private:
  [[nodiscard]] bool is_too_small_to_compile(const ir::graph& tape, int count, const std::vector<run>& runs,
                                             std::span<const ir::word> scalars);
  [[nodiscard]] bool can_interpret_in_place(const ir::graph& tape) const;

  runtime::device& device_;
  std::map<math_mode, planner> planners_;
  std::unordered_map<std::size_t, double> seconds_lost_;  ///< by a hash of the operations
};

}  // namespace lockstep::compiler
