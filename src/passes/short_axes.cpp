#include "passes/short_axes.hpp"

#include "ir/graph/rewriter.hpp"
#include "passes/component_splitter.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace lockstep::compiler {
namespace {

using ir::op;
using ir::operand;
using ir::source;

/// A smaller component is no array worth a node of its own.
constexpr std::int64_t smallest_component = component_axes::most_components + 1;
constexpr std::int64_t few_components = component_axes::few_components;

/// The terms of each result of a reduction.
std::int64_t terms_of(const ir::graph& graph, int id) { return graph.space_of(id)->size / graph.nodes[id].shape->size; }

/// The extent of a reduction's innermost axis if it keeps that, and otherwise 0.
std::int64_t kept_innermost(const ir::graph& graph, int id) {
  const shape& extents = graph.space_of(id)->shape;
  for (auto axis = static_cast<int>(extents.size()) - 1; axis >= 0; --axis)
    if (extents[axis] > 1) return (graph.nodes[id].attributes.reduced_axes >> axis & 1) == 0 ? extents[axis] : 0;
  return 0;
}

/// The extents that might count components, longest first. It is quick, since every flush comes through here.
std::set<std::int64_t, std::greater<>> component_counts(const ir::graph& graph) {
  std::set<std::int64_t, std::greater<>> counts;
  std::map<std::int64_t, int> writes;
  for (int id = 0; id < graph.size(); ++id) {
    const ir::node& node = graph.nodes[id];
    if (node.code == op::write) {
      const std::int64_t slice = graph.space_of(id)->size, count = node.shape->size / slice;
      const bool is_component = slice >= smallest_component && count * slice == node.shape->size && count > 1 &&
                                count <= component_axes::most_components;
      if (is_component && std::ranges::count(node.shape->shape, count) > 0 && std::int64_t{2} * ++writes[count] > count)
        counts.insert(count);
    }
    if (!is_reduction(node.code)) continue;
    const std::int64_t terms = terms_of(graph, id), kept = kept_innermost(graph, id);
    if (terms > 1 && terms <= component_axes::largest_vector && node.shape->size >= smallest_component)
      counts.insert(terms);
    if (terms >= smallest_component && kept > 1 && kept <= few_components &&
        graph.operands_of(id)[0].from == source::node)
      counts.insert(kept);
  }
  return counts;
}

/// Decides which nodes to split, readers first. No value is joined that would not have been stored anyway.
class chooser {
public:
  chooser(const ir::graph& graph, component_axes axes) : graph_(graph), axes_(axes), facts_(graph.size()) {}

  std::vector<bool> run() && {
    find_assembled();
    for (const operand& each : graph_.outputs)
      if (each.from == source::node) facts_[each.id].is_stored = true;
    std::vector<bool> split(graph_.size());
    for (int id = graph_.size() - 1; id >= 0; --id) {
      split[id] = axes_.can_split(graph_, id) && is_better_split(id);
      note_reads(id, split[id]);
    }
    for (int id = 0; id < graph_.size(); ++id)
      if (split[id] && is_reduction(graph_.nodes[id].code)) split[id] = gains_from_operand(id, split);
    return split;
  }

private:
  struct facts {
    bool is_assembled = false;  ///< from components, or computed elementwise from such an array
    bool is_stored = false;     ///< as a whole, since it is an output, a table or a routine's operand
    bool is_read_whole = false, is_read_split = false;
  };

  [[nodiscard]] bool is_assembled(const operand& each) const {
    return each.from == source::node && facts_[each.id].is_assembled;
  }

  void find_assembled() {
    const std::vector<bool> assembled = axes_.assembled_nodes(graph_);
    for (int id = 0; id < graph_.size(); ++id) {
      const ir::node& node = graph_.nodes[id];
      std::span<const operand> sources = graph_.operands_of(id);
      if (!is_elementwise(node.code)) sources = sources.first(node.code == op::write ? 1 : 0);
      const bool inherits = std::ranges::any_of(sources, [&](const operand& each) { return is_assembled(each); });
      facts_[id].is_assembled = assembled[id] || (inherits && axes_.count_of(node.shape) > 1);
    }
  }

  [[nodiscard]] bool is_better_split(int id) const {
    const ir::node& node = graph_.nodes[id];
    const facts& own = facts_[id];
    const std::int64_t count = axes_.count_of(graph_.space_of(id));
    const bool is_only_read_split = own.is_read_split && !own.is_stored && !own.is_read_whole;
    if (node.code == op::shift && count == 1)
      return axes_.count_of(graph_.value_of(graph_.operands_of(id)[0]).shape) > 1;
    if (node.code == op::write) {
      if (axes_.count_of(node.shape) == 1) return false;
      return axes_.replaced_by(graph_, id) != 0 ? own.is_assembled || is_only_read_split
                                                : own.is_assembled && own.is_read_split;
    }
    if (count == 1 || graph_.space_of(id)->size < smallest_component * count)
      return count > 1 && !is_reduction(node.code) && is_only_read_split;
    if (!is_reduction(node.code)) return own.is_assembled ? own.is_stored || !own.is_read_whole : is_only_read_split;
    if (!axes_.reduces_long_axis(graph_, id)) return axes_.count_of(node.shape) == 1 || is_only_read_split;
    const std::int64_t kept = kept_innermost(graph_, id);
    return is_assembled(graph_.operands_of(id)[0]) || (kept > 1 && kept == count && count <= few_components);
  }

  void note_reads(int id, bool is_split) {
    const op code = graph_.nodes[id].code;
    if (code == op::result) return;
    const std::span<const operand> operands = graph_.operands_of(id);
    for (const operand& each : operands) {
      if (each.from != source::node || axes_.count_of(graph_.nodes[each.id].shape) == 1) continue;
      std::optional<ir::view> view = each.view;
      if (&each == operands.data() && is_lookup(code)) view = is_split ? axes_.shifted_view(graph_, id) : std::nullopt;
      if (has_results(code) || (&each == operands.data() && code == op::write && !is_split)) view.reset();
      facts& read = facts_[each.id];
      if (!view) {
        read.is_stored = true;
        continue;
      }
      const bool is_in_a_component =
          axes_.locate(graph_.nodes[each.id].shape, is_split ? axes_.components_of(*view)[0] : *view).has_value();
      (is_in_a_component ? read.is_read_split : read.is_read_whole) = true;
    }
  }

  /// A reduction of an array that stays whole is split only if its tree is small, or lets it fuse with its readers.
  [[nodiscard]] bool gains_from_operand(int id, const std::vector<bool>& split) const {
    const operand& terms = graph_.operands_of(id)[0];
    if (terms.from == source::node && split[terms.id]) return true;
    if (axes_.reduces_long_axis(graph_, id) || terms_of(graph_, id) == 1) return false;
    return terms_of(graph_, id) <= few_components || terms.from == source::input ||
           !is_pointwise(graph_.nodes[terms.id].code);
  }

  const ir::graph& graph_;
  component_axes axes_;
  std::vector<facts> facts_;
};

/// Filling an array and joining it again changes nothing. Returns the first node that does more, or -1.
int first_computation(const ir::graph& graph, component_axes axes, const std::vector<bool>& split) {
  for (int id = 0; id < graph.size(); ++id) {
    if (!split[id] || graph.nodes[id].code == op::write || axes.count_of(graph.space_of(id)) == 1) continue;
    if (graph.nodes[id].code != op::cast || graph.operands_of(id)[0].is_array()) return id;
  }
  return -1;
}

bool split_along(ir::graph& graph, component_axes axes, const pass_context& context) {
  const std::vector<bool> split = chooser{graph, axes}.run();
  const int first = first_computation(graph, axes, split);
  if (first < 0) return false;
  if (axes.grows_too_much(graph, split)) {
    context.decline(first, "its components and those of the nodes after it would take too long to compile");
    return false;
  }
  ir::graph made;
  component_splitter splitter{graph, axes, made};
  for (std::size_t k = 0; k < graph.inputs.size(); ++k) splitter.keep_input();
  for (int id = 0; id < graph.size(); ++id) split[id] ? splitter.split_node(id) : splitter.keep_node(id);
  for (const operand& each : graph.outputs) made.outputs.push_back(splitter.whole(each));
  graph = made.with_inputs_only();
  ir::rewriter{made, graph}.copy_needed(made.outputs);
  return true;
}

}  // namespace

bool split_short_axes(computation& work, const pass_context& context) {
  bool changed = false;
  for (const std::int64_t count : component_counts(work.graph))
    changed = split_along(work.graph, {count}, context) || changed;
  return changed;
}

}  // namespace lockstep::compiler
