#include "passes/hoist_output.hpp"

#include "ir/graph/rewriter.hpp"

#include <algorithm>

namespace lockstep::compiler {

void hoist_output(ir::graph& graph, int output) {
  if (graph.outputs[output].from != ir::source::node) return;
  std::vector<bool> moves(graph.size());
  moves[graph.outputs[output].id] = true;
  int place = 0;
  for (int id = graph.size() - 1; id >= place; --id) {
    if (!moves[id]) continue;
    if (!is_elementwise(graph.nodes[id].code) || graph.nodes[id].shape->size != 1) {
      place = id + 1;
      break;
    }
    for (const ir::operand& each : graph.operands_of(id))
      if (each.from == ir::source::node) moves[each.id] = true;
  }
  while (place < graph.size() && graph.nodes[place].code == ir::op::result) ++place;
  if (std::is_partitioned(moves.begin() + place, moves.end(), std::identity{})) return;

  ir::graph made = graph.with_inputs_only();
  ir::rewriter rewrite{graph, made};
  for (int id = 0; id < graph.size(); ++id)
    if (id < place || moves[id]) rewrite.copy(id);
  for (int id = place; id < graph.size(); ++id)
    if (!moves[id]) rewrite.copy(id);
  rewrite.add_outputs(graph.outputs);
  graph = std::move(made);
}

}  // namespace lockstep::compiler
