// A node as kernel IR, and what that costs.
#pragma once

#include "ir/graph/graph.hpp"

namespace lockstep::ir {

/// Writes a parameter for each part of each operand into the current builder.
[[nodiscard]] std::vector<element> parameters_for(std::span<const operand> operands);

/// A scalar of a loop's body in iteration `i`, an int32. `given` is the operand of the loop's node.
[[nodiscard]] value value_in_iteration(const loop_scalar& how, dtype type, value given, value i);

/// An elementwise node as a function of those parameters.
struct expansion {
  program body;
  int cost;
};
[[nodiscard]] const expansion& expand(const graph& within, int id);

/// Roughly the machine instructions that one element of a node takes; for a loop, in one iteration.
[[nodiscard]] int cost_of(const graph& within, int id);

}  // namespace lockstep::ir
