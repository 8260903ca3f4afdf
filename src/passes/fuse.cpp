#include "passes/fuse.hpp"

#include "ir/graph/expansion.hpp"

#include <algorithm>
#include <limits>

namespace lockstep::compiler {
namespace {

using ir::op;
using ir::operand;
using ir::source;

/// The size of an expression or a kernel.
struct code_size {
  int cost = 0;  ///< instructions
  int loads = 0;
  int words = 0;  ///< of kernel parameters

  void operator+=(const code_size& more) {
    cost += more.cost;
    loads += more.loads;
    words += more.words;
  }
  [[nodiscard]] bool within(const code_size& limit) const {
    return cost <= limit.cost && loads <= limit.loads && words <= limit.words;
  }
};

// Recomputing this much costs less than a trip through memory or, for a small array that is broadcast, a launch.
constexpr code_size cheap_to_repeat{8, 2, 12}, cheap_to_broadcast{16, 3, 16};
// Compile time grows faster than a kernel, and parameters have 4 KiB.
constexpr code_size largest_expression{768, 24, 64}, largest_kernel{2048, 64, 256};

code_size size_of_leaf(const operand& leaf) {
  if (leaf.from == source::scalar) return {0, 0, 1};
  return {0, leaf.is_array() ? 1 : 0,
          ir::part_count(leaf.type) + (leaf.view.layout->is_dense() ? 0 : leaf.view.layout->rank())};
}

/// Without its operands. A shift takes the extent and the stride of each axis as parameters.
code_size size_of_node(const ir::graph& graph, int id) {
  const ir::layout* const shifted = graph.nodes[id].attributes.shifted_axes;
  return {ir::cost_of(graph, id), 0, shifted != nullptr ? 2 * shifted->rank() : 0};
}

bool same_read(const operand& a, const operand& b) { return a.from == b.from && a.id == b.id && a.view == b.view; }

class fuser {
public:
  explicit fuser(const ir::graph& graph)
      : graph_(graph), needed_(graph.needed_for(graph.outputs, graph.size())), facts_(graph.size()) {
    result_.group_of.assign(graph.size(), -1);
    result_.stored.assign(graph.size(), false);
    result_.blank.assign(graph.size(), false);
  }

  fusion run() && {
    find_uses();
    materialise_by_cost();
    materialise_where_views_clash();
    for (int id = 0; id < graph_.size(); ++id) {
      if (!needed_[id] || !facts_[id].materialised) continue;
      result_.blank[id] = is_blank(id);
      if (!result_.blank[id]) place(id);
    }
    return std::move(result_);
  }

private:
  struct facts {
    bool materialised = false;  ///< computed once, over its own shape
    bool broadcast = false, is_output = false;
    int uses = 0, last_use = 0;
    int expires = std::numeric_limits<int>::max();  ///< the first write that replaces it or something that it reads
    code_size inlined;
  };

  struct contents {
    std::vector<operand> reads;
    code_size size;
    int earliest = 0;  ///< group
  };

  [[nodiscard]] bool is_inlined(const operand& each) const {
    return each.from == source::node && !facts_[each.id].materialised;
  }

  void keep_in_memory(const operand& each) {
    if (each.from != source::node) return;
    facts_[each.id].materialised = true;
    result_.stored[each.id] = true;
  }

  /// The operands that a node reads element by element. It takes the others as whole buffers.
  [[nodiscard]] std::span<const operand> read_operands(int id) const {
    const std::span<const operand> operands = graph_.operands_of(id);
    switch (graph_.nodes[id].code) {
      case op::write: return operands.subspan(1);
      case op::routine:
      case op::result: return {};
      // A time loop takes its state from memory, so that its first part is the same kernel as the later ones.
      case op::loop: return operands.subspan(1, graph_.loop_of(id).conditional ? graph_.loop_of(id).state : 0);
      default: return operands;
    }
  }

  void find_uses() {
    input_expires_.assign(graph_.inputs.size(), facts{}.expires);
    for (const operand& each : graph_.outputs) {
      keep_in_memory(each);
      if (each.from == source::node) facts_[each.id].is_output = true;
    }
    for (int id = 0; id < graph_.size(); ++id) {
      if (!needed_[id]) continue;
      const op code = graph_.nodes[id].code;
      facts_[id].materialised = facts_[id].materialised || !is_elementwise(code);
      const std::span<const operand> all = graph_.operands_of(id), read = read_operands(id);
      if (graph_.updates_first_operand(id)) expiry_of(all[0]) = std::min(expiry_of(all[0]), id);
      if (is_lookup(code)) keep_in_memory(all[0]);
      for (const operand& each : all) {
        if (each.from != source::node || code == op::result) continue;
        if (&each < read.data() || &each >= read.data() + read.size() || each.view.moves()) keep_in_memory(each);
        facts& used = facts_[each.id];
        if (std::none_of(all.data(), &each, [&](const operand& earlier) { return same_read(earlier, each); }))
          ++used.uses;
        used.broadcast = used.broadcast || each.view.layout->size > graph_.nodes[each.id].shape->size;
        used.last_use = id;
      }
    }
  }

  /// As in a concatenation.
  [[nodiscard]] bool is_blank(int id) const {
    constexpr std::size_t most_writes = 64;
    if (graph_.nodes[id].code != op::cast || graph_.operands_of(id)[0].from != source::scalar) return false;
    std::vector<ir::view> written;
    for (std::int64_t left = graph_.nodes[id].shape->size; left > 0; left -= written.back().layout->size) {
      if (facts_[id].uses != 1 || facts_[id].is_output || written.size() == most_writes) return false;
      const int write = facts_[id].last_use;
      if (graph_.nodes[write].code != op::write) return false;
      const std::span<const operand> in = graph_.operands_of(write);
      const auto overlaps = [&](const ir::view& other) { return ir::may_overlap(other, in[0].view); };
      if ((in[1].from == source::node && in[1].id == id) || in[0].view.moves() ||
          ir::distinct_elements(*in[0].view.layout) < in[0].view.layout->size || std::ranges::any_of(written, overlaps))
        return false;
      written.push_back(in[0].view);
      id = write;
    }
    return true;
  }

  int& expiry_of(const operand& array) {
    return array.from == source::input ? input_expires_[array.id] : facts_[array.id].expires;
  }

  static const code_size& limit_for(const facts& node) {
    if (node.broadcast) return cheap_to_broadcast;
    return node.uses > 1 ? cheap_to_repeat : largest_expression;
  }

  void materialise_by_cost() {
    for (int id = 0; id < graph_.size(); ++id) {
      facts& node = facts_[id];
      if (!needed_[id] || node.materialised) continue;
      node.inlined = size_of_node(graph_, id);
      int expires = node.expires;
      const std::span<const operand> operands = graph_.operands_of(id);
      for (const operand& each : operands) {
        if (std::any_of(operands.data(), &each, [&](const operand& earlier) { return same_read(earlier, each); }))
          continue;
        node.inlined += is_inlined(each) ? facts_[each.id].inlined : size_of_leaf(each);
        if (each.is_array()) expires = std::min(expires, expiry_of(each));
      }
      // Reading an old version after a write would make that write copy the whole array.
      const bool outlives_an_operand = node.last_use > expires;
      // A filter's windows read each element of its padded image many times.
      const bool repeats_a_shift = node.broadcast && graph_.nodes[id].code == op::shift;
      node.materialised = outlives_an_operand || repeats_a_shift || !node.inlined.within(limit_for(node));
      if (!node.materialised) node.expires = expires;
    }
  }

  /// A reshaped view of a value that is made from transposed or sliced arrays may have no strides of its own.
  void materialise_where_views_clash() {
    std::vector<std::vector<ir::view>> wanted(graph_.size());
    for (int id = graph_.size() - 1; id >= 0; --id) {
      if (!needed_[id]) continue;
      const std::span<const operand> operands = read_operands(id);
      for (const ir::view& outer : wanted[id]) {
        for (const operand& each : operands)
          if (each.from != source::scalar && !ir::compose(outer, each.view)) facts_[id].materialised = true;
        // All of a check is made, whatever part of it is read.
        if (graph_.nodes[id].code == op::check && ir::distinct_elements(*outer.layout) < graph_.nodes[id].shape->size)
          facts_[id].materialised = true;
      }
      for (const operand& each : operands) {
        if (!is_inlined(each)) continue;
        const auto want = [&](const ir::view& view) {
          if (std::ranges::find(wanted[each.id], view) == wanted[each.id].end()) wanted[each.id].push_back(view);
        };
        if (facts_[id].materialised) want(each.view);
        for (const ir::view& outer : wanted[id])
          if (!facts_[id].materialised) want(*ir::compose(outer, each.view));
      }
    }
  }

  /// The table of a lookup must be complete before its kernel starts.
  void note_table(int id, contents& into) const {
    if (!is_lookup(graph_.nodes[id].code)) return;
    if (const operand& table = graph_.operands_of(id)[0]; table.from == source::node)
      into.earliest = std::max(into.earliest, result_.group_of[table.id] + 1);
  }

  void collect(const operand& each, std::vector<operand>& seen, contents& into) const {
    if (std::ranges::any_of(seen, [&](const operand& known) { return same_read(known, each); })) return;
    seen.push_back(each);
    if (!is_inlined(each)) {
      if (each.is_array()) into.reads.push_back(each);
      if (!each.is_array()) into.size += size_of_leaf(each);
      return;
    }
    into.size += size_of_node(graph_, each.id);
    for (operand inner : graph_.operands_of(each.id)) {
      if (inner.from != source::scalar) inner.view = *ir::compose(each.view, inner.view);
      collect(inner, seen, into);
    }
    note_table(each.id, into);
  }

  /// The earliest group that can hold a node with these reads.
  [[nodiscard]] int earliest_group(int id, const contents& own) const {
    int earliest = std::max(barrier_, own.earliest);
    for (const operand& each : own.reads) {
      if (each.from != source::node) continue;
      const ir::node& producer = graph_.nodes[each.id];
      const bool in_register = is_elementwise(producer.code) && each.view.is_whole(producer.shape);
      earliest = std::max(earliest, result_.group_of[each.id] + (in_register ? 0 : 1));
    }
    if (graph_.nodes[id].code != op::write) return earliest;
    // A write comes after its array is made, and not before the last reader of the old version.
    const operand& target = graph_.operands_of(id)[0];
    if (target.from == source::node) earliest = std::max(earliest, result_.group_of[target.id] + 1);
    const auto reads_target = [&](const operand& each) { return each.from == target.from && each.id == target.id; };
    for (int k = static_cast<int>(contents_.size()) - 1; k > earliest; --k)
      if (std::ranges::any_of(contents_[k].reads, reads_target)) return k;
    return earliest;
  }

  /// What group `k` would hold with `own` in it, and whether the two have anything in common.
  [[nodiscard]] std::pair<contents, bool> joined(int k, const contents& own) const {
    contents both = contents_[k];
    both.size += own.size;
    bool related = false;
    for (const operand& each : own.reads) {
      const bool shared = (each.from == source::node && result_.group_of[each.id] == k) ||
                          std::ranges::any_of(both.reads, [&](const operand& known) { return same_read(known, each); });
      related = related || shared;
      if (shared) continue;
      both.reads.push_back(each);
      both.size += size_of_leaf(each);
    }
    return {both, related};
  }

  void place(int id) {
    const ir::node& node = graph_.nodes[id];
    const std::span<const operand> operands = graph_.operands_of(id);
    if (node.code == op::result) {
      result_.group_of[id] = result_.group_of[operands[0].id];
      return;
    }

    contents own{{}, size_of_node(graph_, id)};
    ++own.size.words;  // the result's address
    std::vector<operand> seen;
    for (const operand& each : read_operands(id)) collect(each, seen, own);
    note_table(id, own);
    const std::optional<std::uint32_t> reduced =
        is_reduction(node.code) ? std::optional{node.attributes.reduced_axes} : std::nullopt;

    // Look a short way back only: a far group would keep this node's result in memory for long.
    constexpr int groups_to_try = 8;
    const auto count = static_cast<int>(contents_.size());
    const int earliest = has_results(node.code) ? count : std::max(earliest_group(id, own), count - groups_to_try);
    int chosen = count;
    for (int k = count - 1; k >= earliest && chosen == count; --k) {
      const group& candidate = result_.groups[k];
      if (candidate.space != graph_.space_of(id) || (reduced && candidate.reduced && reduced != candidate.reduced))
        continue;
      const auto [both, related] = joined(k, own);
      // A reduction dictates the order of the elements, so it shares a kernel only where that saves a read.
      if (both.size.within(largest_kernel) && (related || !(reduced || candidate.reduced))) chosen = k;
    }
    if (chosen == count) {
      result_.groups.push_back({graph_.space_of(id), {}, {}});
      contents_.emplace_back();
    }
    contents_[chosen] = joined(chosen, own).first;
    result_.groups[chosen].members.push_back(id);
    if (reduced) result_.groups[chosen].reduced = reduced;
    result_.group_of[id] = chosen;
    for (const operand& each : own.reads)
      if (each.from == source::node && result_.group_of[each.id] != chosen) result_.stored[each.id] = true;
    // Work may move across a routine, but not a write to what that reads.
    if (node.code == op::routine) contents_[chosen].reads.assign(operands.begin(), operands.end());
    // Nothing moves across a loop, so the kernels around it do not depend on where the tape was cut.
    if (node.code == op::loop) barrier_ = chosen + 1;
  }

  const ir::graph& graph_;
  std::vector<bool> needed_;
  std::vector<facts> facts_;
  std::vector<int> input_expires_;
  std::vector<contents> contents_;  ///< of each group
  int barrier_ = 0;
  fusion result_;
};

}  // namespace

fusion fuse(const ir::graph& graph) { return fuser{graph}.run(); }

}  // namespace lockstep::compiler
