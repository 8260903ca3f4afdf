#include "exec/moving_offsets.hpp"

#include <algorithm>
#include <utility>

namespace lockstep::compiler {
namespace {

using ir::op;
using ir::source;

/// How often the offsets must change first. Fewer changes are more likely a few similar statements than a loop.
constexpr int least_changes = 4;

/// A moving view reads from memory. So it may not read an elementwise node that would otherwise be fused: to store
/// that node would turn the read of one element into a pass over all of them.
bool can_move(const ir::graph& graph, int id, const ir::operand& each) {
  if (graph.nodes[id].code == op::loop || graph.nodes[id].code == op::shift || each.view.moves()) return false;
  if (each.from != source::node) return each.from != source::scalar;
  const auto is_that_node = [&](const ir::operand& output) {
    return output.from == source::node && output.id == each.id;
  };
  return !is_elementwise(graph.nodes[each.id].code) || std::ranges::any_of(graph.outputs, is_that_node) ||
         (graph.updates_first_operand(id) && &each == graph.operands_of(id).data());
}

}  // namespace

std::uint64_t form_of_nodes(const ir::graph& graph, int first, int last) {
  constexpr std::uint64_t multiplier = 0x9e3779b97f4a7c15;
  std::uint64_t hash = 0;
  for (int id = first; id < last; ++id) {
    const ir::node& node = graph.nodes[id];
    hash = hash * multiplier + (static_cast<std::uint64_t>(node.code) << 8) + static_cast<std::uint64_t>(node.type);
    for (const ir::operand& each : graph.operands_of(id)) hash = hash * multiplier + ir::to_word(each.view.layout);
  }
  return hash;
}

bool moving_offsets::make_scalars(computation& work) {
  ir::graph& graph = work.graph;
  const bool is_first = offsets_.size() != graph.operands.size();
  offsets_.resize(graph.operands.size());
  if (is_first) moves_.assign(graph.operands.size(), false);
  bool has_changed = false;
  for (std::size_t k = 0; k < offsets_.size(); ++k) {
    const std::int64_t offset = graph.operands[k].view.offset;
    if (std::exchange(offsets_[k], offset) == offset || is_first) continue;
    moves_[k] = true;
    has_changed = true;
  }
  if (changes_ < least_changes) {
    changes_ += has_changed ? 1 : 0;
    return false;
  }

  const auto first_new = std::ssize(work.scalars);
  for (int id = 0; id < graph.size(); ++id)
    for (int k = graph.nodes[id].first; k < graph.nodes[id].first + graph.nodes[id].count; ++k) {
      ir::view& view = graph.operands[k].view;
      if (!moves_[k] || !can_move(graph, id, graph.operands[k])) continue;
      // Equal offsets share a scalar, so that views that are the same stay so.
      auto scalar = std::find(work.scalars.begin() + first_new, work.scalars.end(), ir::to_word(view.offset));
      if (scalar == work.scalars.end()) scalar = work.scalars.insert(scalar, ir::to_word(view.offset));
      view = {view.layout, 0, static_cast<int>(scalar - work.scalars.begin())};
    }
  work.varying.resize(first_new);
  work.varying.resize(work.scalars.size(), true);
  return std::ssize(work.scalars) > first_new;
}

}  // namespace lockstep::compiler
