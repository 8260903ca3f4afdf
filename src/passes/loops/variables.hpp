// Which variables of a loop depend on which, and loops of some of them.
#pragma once

#include "ir/graph/graph.hpp"

namespace lockstep::compiler {

/// A view of one input of a loop's body.
struct state_part {
  int state;
  ir::view view;
};

[[nodiscard]] std::vector<state_part> whole_state(const ir::loop& loop);

/// A loop that does the work of another. It is not sealed, and may have nodes that nothing reads.
struct rewritten_loop {
  ir::loop loop;
  std::vector<state_part> starts;  ///< for each variable: the part of the other's state that it starts as
};

/// The state variables, in sets that have no changing value in common.
[[nodiscard]] std::vector<std::vector<int>> independent_sets(const ir::loop& loop);

/// A counted loop, not sealed, with the scalars of `model`. Each output of the body is a variable.
[[nodiscard]] ir::loop with_body(const ir::loop& model, ir::graph body);

/// The loop of these variables alone. Its further inputs are the variables `constant`, and then the old invariants.
/// It must read no other variable.
[[nodiscard]] ir::loop loop_of(const ir::loop& whole, std::span<const int> variables,
                               std::span<const int> constant = {});

}  // namespace lockstep::compiler
