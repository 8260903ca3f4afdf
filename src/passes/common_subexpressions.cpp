#include "passes/common_subexpressions.hpp"

#include "ir/graph/expansion.hpp"
#include "ir/graph/rewriter.hpp"
#include "passes/cost_model.hpp"

#include <algorithm>
#include <bit>

namespace lockstep::compiler {
namespace {

using ir::op;
using ir::operand;
using ir::source;

/// Finds for each node the first that has the same value.
class value_numbering {
public:
  value_numbering(const computation& work, bool compares_numbers)
      : work_(work),
        graph_(work.graph),
        compares_numbers_(compares_numbers),
        facts_(graph_.size()),
        table_(std::bit_ceil(2 * graph_.nodes.size()), -1) {
    find_pinned_nodes();
    for (int id = 0; id < graph_.size(); ++id) visit(id);
  }

  /// For each node: the earlier one that should take its place, or -1.
  [[nodiscard]] std::vector<int> replacements() const {
    std::vector<int> earlier;
    for (const facts& each : facts_) earlier.push_back(each.is_dropped ? each.number : -1);
    return earlier;
  }
  /// Whether it must have memory of its own, and so can at best be a copy.
  [[nodiscard]] bool is_pinned(int id) const { return facts_[id].is_output || facts_[id].is_overwritten; }
  [[nodiscard]] bool drops_any() const { return std::ranges::any_of(facts_, &facts::is_dropped); }
  [[nodiscard]] bool relies_on_numbers() const {
    return std::ranges::any_of(facts_, [](const facts& each) { return each.is_dropped && each.by_coincidence; });
  }

private:
  struct facts {
    int number = -1;
    bool by_coincidence = false;  ///< equal to that node only with today's scalars
    bool is_output = false, is_overwritten = false, is_dropped = false;
  };

  void find_pinned_nodes() {
    for (const operand& each : graph_.outputs)
      if (each.from == source::node) facts_[each.id].is_output = true;
    for (int id = 0; id < graph_.size(); ++id) {
      const op code = graph_.nodes[id].code;
      std::span<const operand> overwritten;
      if (code == op::loop) overwritten = graph_.operands_of(id).subspan(1, graph_.loop_of(id).state);
      if (graph_.updates_first_operand(id)) overwritten = graph_.operands_of(id).first(1);
      for (const operand& each : overwritten)
        if (each.from == source::node) facts_[each.id].is_overwritten = true;
    }
  }

  void visit(int id) {
    const op code = graph_.nodes[id].code;
    facts& own = facts_[id];
    own.number = id;
    if (code == op::loop) last_loop_ = id;
    if (code != op::loop && code != op::write && code != op::check) {
      int& first = entry_for(id);
      if (first > last_loop_) {
        own.number = first;
        own.by_coincidence = needs_equal_scalars(id, first);
        own.is_dropped = is_worth_dropping(id, first);
      } else if (!own.is_overwritten) {  // a later reader would make that write a copy
        first = id;
      }
    }
    if (!is_elementwise(code)) last_kernel_end_ = id;
  }

  [[nodiscard]] bool is_known(int scalar) const { return compares_numbers_ && !work_.varies(scalar); }

  [[nodiscard]] ir::word identity_of(const operand& each) const {
    if (each.from == source::scalar) return is_known(each.id) ? work_.scalars[each.id] : each.id;
    return each.from == source::node ? facts_[each.id].number : each.id;
  }

  [[nodiscard]] bool are_equal(int a, int b) const {
    const auto same_operand = [&](const operand& x, const operand& y) {
      if (x.from != y.from || x.type != y.type || x.view != y.view || identity_of(x) != identity_of(y)) return false;
      return x.from != source::scalar || is_known(x.id) == is_known(y.id);
    };
    return graph_.is_same_operation(a, b) &&
           std::ranges::equal(graph_.operands_of(a), graph_.operands_of(b), same_operand);
  }

  /// The place in the hash table of a node that is equal to this one, or else a free one.
  int& entry_for(int id) {
    constexpr ir::word multiplier = 0x9e3779b97f4a7c15;
    ir::word hash = static_cast<ir::word>(graph_.nodes[id].code) + 1;
    for (const operand& each : graph_.operands_of(id))
      hash = (hash * multiplier + identity_of(each)) * multiplier + each.view.offset;
    for (std::size_t place = (hash ^ hash >> 32) * multiplier >> 32;; ++place) {
      int& entry = table_[place & (table_.size() - 1)];
      if (entry < 0 || are_equal(entry, id)) return entry;
    }
  }

  [[nodiscard]] bool needs_equal_scalars(int id, int first) const {
    const auto is_same_anyway = [&](const operand& x, const operand& y) {
      if (x.from == source::node) return x.id == y.id || (!is_coincidence(x.id) && !is_coincidence(y.id));
      return x.id == y.id;
    };
    return !std::ranges::equal(graph_.operands_of(id), graph_.operands_of(first), is_same_anyway);
  }
  [[nodiscard]] bool is_coincidence(int id) const { return facts_[id].by_coincidence && !facts_[id].is_dropped; }

  [[nodiscard]] bool is_worth_dropping(int id, int first) const {
    const op code = graph_.nodes[id].code;
    if (code == op::result) return facts_[graph_.operands_of(id)[0].id].is_dropped;
    if (code == op::routine) return has_every_result_of(first, id);
    if (is_reduction(code) || ir::cost_of(graph_, id) >= costs::operations_per_stored_element) return true;
    if (is_pinned(id) || first < last_kernel_end_) return false;
    const bool divides = code == op::remainder || code == op::floor_divide;
    return !facts_[id].by_coincidence || divides || ir::info(code).category == ir::category::function;
  }

  /// The results that nothing reads are no longer in the graph.
  [[nodiscard]] bool has_every_result_of(int first, int repeated) const {
    const std::span<const ir::node> kept = graph_.results_of(first);
    return std::ranges::all_of(graph_.results_of(repeated), [&](const ir::node& wanted) {
      const auto found = std::ranges::find(kept, wanted.index, &ir::node::index);
      return found != kept.end() && !facts_[first + 1 + (found - kept.begin())].is_overwritten;
    });
  }

  const computation& work_;
  const ir::graph& graph_;
  bool compares_numbers_;
  std::vector<facts> facts_;
  std::vector<int> table_;
  int last_loop_ = -1, last_kernel_end_ = -1;
};

bool drop_repeated_nodes(ir::graph& graph, const value_numbering& numbers) {
  if (!numbers.drops_any()) return false;
  const std::vector<int> replacements = numbers.replacements();
  ir::graph merged = graph.with_inputs_only();
  ir::rewriter rewrite{graph, merged};
  for (int id = 0; id < graph.size(); ++id) {
    const int first = replacements[id];
    if (first < 0) rewrite.copy(id);
    if (first < 0 || graph.nodes[id].code == op::routine) continue;
    const operand value = rewrite(graph.whole(source::node, first));
    rewrite.replace(graph.place_of(id),
                    numbers.is_pinned(id) ? merged.compute(op::cast, graph.nodes[id].value(), {&value, 1}) : value);
  }
  rewrite.add_outputs(graph.outputs);
  graph = merged.with_inputs_only();
  ir::rewriter{merged, graph}.copy_needed(merged.outputs);
  return true;
}

}  // namespace

bool merge_common_subexpressions(computation& work, const pass_context& context) {
  const value_numbering numbers{work, true};
  if (numbers.relies_on_numbers()) {
    const std::vector<int> replacements = numbers.replacements();
    if (context.first_merges->try_emplace(work.graph.key(), replacements).first->second != replacements)
      return drop_repeated_nodes(work.graph, value_numbering{work, false});
  }
  return drop_repeated_nodes(work.graph, numbers);
}

}  // namespace lockstep::compiler
