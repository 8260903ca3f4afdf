#include "passes/diagonal_writes.hpp"

#include "ir/graph/rewriter.hpp"

namespace lockstep::compiler {
namespace {

using ir::op;
using ir::operand;
using ir::source;

bool writes_diagonal_of_computed_matrix(const ir::graph& graph, int id) {
  const ir::node& node = graph.nodes[id];
  if (node.code != op::write || node.shape->rank() != 2) return false;
  const operand& target = graph.operands_of(id)[0];
  const ir::layout& written = *target.view.layout;
  const std::int64_t side = node.shape->shape[0];
  const bool is_diagonal = side == node.shape->shape[1] && written.rank() == 1 && written.size == side &&
                           written.strides[0] == side + 1 && target.view.offset == 0 && !target.view.moves();
  return is_diagonal && target.from == source::node && is_pointwise(graph.nodes[target.id].code);
}

/// A vector as a square matrix that repeats it along one axis.
operand spread(operand vector, int along) {
  if (vector.from == source::scalar) return vector;
  ir::axis_list axes = vector.view.layout->axes();
  axes.push_back(axes[0]);
  axes[along].stride = 0;
  vector.view.layout = ir::intern(axes);
  return vector;
}

}  // namespace

bool inline_diagonal_writes(computation& work, const pass_context&) {
  const ir::graph& graph = work.graph;
  int first = 0;
  while (first < graph.size() && !writes_diagonal_of_computed_matrix(graph, first)) ++first;
  if (first == graph.size()) return false;

  ir::graph made = graph.with_inputs_only();
  ir::rewriter rewrite{graph, made};
  for (int id = 0; id < graph.size(); ++id) {
    if (!writes_diagonal_of_computed_matrix(graph, id)) {
      rewrite.copy(id);
      continue;
    }
    const ir::value_type matrix = graph.nodes[id].value();
    operand old = rewrite(graph.operands_of(id)[0]);
    old.view = {matrix.shape};
    const operand positions{source::index, int32, 0, {graph.space_of(id)}};
    const operand is_diagonal =
        made.compute(op::equal, {bool_, matrix.shape}, std::array{spread(positions, 0), spread(positions, 1)});
    const operand content = spread(rewrite(graph.operands_of(id)[1]), 1);
    rewrite.replace(graph.place_of(id), made.compute(op::where, matrix, std::array{is_diagonal, content, old}));
  }
  rewrite.add_outputs(graph.outputs);
  work.graph = std::move(made);
  return true;
}

}  // namespace lockstep::compiler
