// How the nodes of a graph are used, and which writes are computed like elementwise nodes.
#pragma once

#include "ir/graph/graph.hpp"
#include "passes/cost_model.hpp"

namespace lockstep::compiler {

struct node_uses {
  bool is_needed = false, is_output = false, is_table = false;
  /// It is an output, a table, the target of a write in place, or an operand of a loop or a routine.
  bool must_be_in_memory = false;
  bool is_pieced = false;          ///< see `writes_a_box`
  bool is_computed_whole = false;  ///< it is elementwise or a pieced write, so a kernel can compute any of its elements
  /// Some elementwise node or reduction reads about all of it, and so might share its kernel.
  bool has_large_reader = false;
  int count = 0, last = 0;  ///< of its readers. One that has two views of it counts twice
  /// What a kernel works over to compute it. A node whose operands lie side by side can take any shape of its size, and
  /// takes that of its neighbours: `vdot(p, q)` then shares the kernel that makes a matrix `q`.
  const ir::layout* space = nullptr;
  int next_write = -1;  ///< a write of which it is the old version
};

/// A write is pieced where that saves a pass over memory, or a launch that costs as much.
[[nodiscard]] std::vector<node_uses> find_uses(const ir::graph& graph, const cost_model& speed);

}  // namespace lockstep::compiler
