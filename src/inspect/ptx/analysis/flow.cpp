#include "inspect/ptx/analysis/flow.hpp"

#include <algorithm>
#include <set>

namespace lockstep::inspect::ptx {
namespace {

using edges = std::vector<std::vector<int>>;

bool ends_block(const instruction& one) {
  const op code = one.form->code;
  return code == op::bra || code == op::brx || code == op::ret || code == op::exit ||
         (code == op::trap && one.guard == none);
}

/// Where a branch may lead. A label that a fragment lacks, like a return, leads to the end of the text.
std::vector<int> goals_of(const function& code, const instruction& one) {
  const int end = static_cast<int>(code.instructions.size());
  const auto position = [&](int label) {
    const symbol& named = code.symbols[label];
    return named.is == symbol::kind::label && named.position != none ? named.position : end;
  };
  if (one.form->code == op::trap) return {};
  if (one.form->code == op::ret || one.form->code == op::exit) return {end};
  const operand& goal = code.operands_of(one)[one.form->code == op::brx ? 1 : 0];
  if (goal.is != operand::kind::name) return {end};
  const auto table = code.jump_tables.find(goal.index);
  if (table == code.jump_tables.end()) return {position(goal.index)};
  std::set<int> goals;
  for (const int label : table->second) goals.insert(position(label));
  return {goals.begin(), goals.end()};
}

void cut_blocks(flow_graph& flow, const function& code) {
  const int count = static_cast<int>(code.instructions.size());
  std::vector<char> begins(count + 1);
  begins[0] = begins[count] = 1;
  for (int at = 0; at < count; ++at) {
    if (!ends_block(code.instructions[at])) continue;
    begins[at + 1] = 1;
    for (const int goal : goals_of(code, code.instructions[at])) begins[goal] = 1;
  }
  flow.blocks.emplace_back().successors = {1};
  for (int at = 0; at <= count; ++at) {
    if (begins[at] != 0) flow.blocks.emplace_back().begin = at;
    flow.blocks.back().end = std::min(at + 1, count);
    flow.block_of.push_back(flow.exit());
  }
  for (int b = 1; b < flow.exit(); ++b) {
    std::vector<int>& next = flow.blocks[b].successors;
    const instruction& last = code.instructions[flow.blocks[b].end - 1];
    if (ends_block(last)) {
      for (const int goal : goals_of(code, last)) next.push_back(flow.block_of[goal]);
    }
    if ((!ends_block(last) || last.guard != none) && std::ranges::count(next, b + 1) == 0) next.push_back(b + 1);
  }
}

/// Calls `enter` and `leave` for each node that `root` reaches, depth first.
void depth_first(const edges& next, int root, auto enter, auto leave) {
  std::vector<char> seen(next.size());
  std::vector<std::pair<int, std::size_t>> path{{root, 0}};
  seen[root] = 1;
  enter(root);
  while (!path.empty()) {
    auto& [node, taken] = path.back();
    if (taken == next[node].size()) {
      leave(node);
      path.pop_back();
    } else if (const int child = next[node][taken++]; seen[child] == 0) {
      seen[child] = 1;
      enter(child);
      path.emplace_back(child, 0);
    }
  }
}

std::vector<int> reverse_postorder(const edges& next, int root) {
  std::vector<int> order;
  depth_first(next, root, [](int) {}, [&](int node) { order.push_back(node); });
  std::ranges::reverse(order);
  return order;
}

/// By the method of Cooper, Harvey and Kennedy. The root has none.
std::vector<int> dominators(const edges& previous, const std::vector<int>& order) {
  std::vector<int> rank(previous.size()), above(previous.size(), none);
  for (std::size_t at = 0; at < order.size(); ++at) rank[order[at]] = static_cast<int>(at);
  above[order[0]] = order[0];
  for (bool changed = true; changed;) {
    changed = false;
    for (const int node : std::span{order}.subspan(1)) {
      int common = none;
      for (int other : previous[node]) {
        if (above[other] == none) continue;
        if (common == none) common = other;
        while (other != common) {
          int& later = rank[other] > rank[common] ? other : common;
          later = above[later];
        }
      }
      changed = changed || above[node] != common;
      above[node] = common;
    }
  }
  above[order[0]] = none;
  return above;
}

void find_dominators(flow_graph& flow) {
  edges next, previous(flow.blocks.size()), children(flow.blocks.size());
  for (const block& one : flow.blocks) next.push_back(one.successors);
  flow.order = reverse_postorder(next, 0);
  for (int rank = 0; const int b : flow.order) {
    flow.blocks[b].rank = rank++;
    for (const int successor : next[b]) previous[successor].push_back(b);
  }
  const std::vector<int> above = dominators(previous, flow.order);
  const std::vector<int> below = dominators(next, reverse_postorder(previous, flow.exit()));
  for (const int b : flow.order) {
    flow.blocks[b].predecessors = previous[b];
    flow.blocks[b].dominator = above[b];
    flow.blocks[b].post_dominator = below[b];
    if (above[b] != none) children[above[b]].push_back(b);
  }
  int time = 0;
  depth_first(
      children, 0, [&](int b) { flow.blocks[b].entered = ++time; }, [&](int b) { flow.blocks[b].left = ++time; });
}

void find_decisions(flow_graph& flow) {
  for (const int b : flow.order) {
    const block& branch = flow.blocks[b];
    if (branch.successors.size() < 2) continue;
    for (int side : branch.successors) {
      for (; side != none && side != branch.post_dominator; side = flow.blocks[side].post_dominator) {
        flow.blocks[side].decided_by.push_back(b);
      }
    }
  }
}

void add_loop(flow_graph& flow, int header, std::vector<int> latches) {
  const int index = static_cast<int>(flow.loops.size());
  loop found{header, flow.blocks[header].loop, {header}, std::move(latches), {}};
  flow.blocks[header].loop = index;
  for (std::vector<int> open = found.latches; !open.empty();) {
    const int b = open.back();
    open.pop_back();
    if (flow.blocks[b].loop == index) continue;
    flow.blocks[b].loop = index;
    found.blocks.push_back(b);
    for (const int previous : flow.blocks[b].predecessors) open.push_back(previous);
  }
  std::ranges::sort(found.blocks, {}, [&](int b) { return flow.blocks[b].rank; });
  for (const int b : found.blocks) {
    const auto is_outside = [&](int next) { return flow.blocks[next].loop != index; };
    if (std::ranges::any_of(flow.blocks[b].successors, is_outside)) found.exits.push_back(b);
  }
  flow.loops.push_back(std::move(found));
}

void find_loops(flow_graph& flow) {
  for (const int b : flow.order) {
    std::vector<int> latches;
    for (const int previous : flow.blocks[b].predecessors) {
      if (flow.blocks[previous].rank < flow.blocks[b].rank) continue;
      if (flow.dominates(b, previous)) {
        latches.push_back(previous);
      } else {
        flow.is_irreducible = true;
      }
    }
    if (!latches.empty()) add_loop(flow, b, std::move(latches));
  }
}

}  // namespace

flow_graph::flow_graph(const function& code) {
  cut_blocks(*this, code);
  find_dominators(*this);
  find_decisions(*this);
  find_loops(*this);
}

std::vector<int> flow_graph::deciders(std::span<const int> of, int within) const {
  std::vector<int> found;
  std::set<int> seen;
  const auto visit = [&](int decided) {
    for (const int branch : blocks[decided].decided_by) {
      if (dominates(within, branch) && seen.insert(branch).second) found.push_back(branch);
    }
  };
  for (const int b : of) visit(b);
  for (std::size_t visited = 0; visited < found.size();) visit(found[visited++]);
  return found;
}

}  // namespace lockstep::inspect::ptx
