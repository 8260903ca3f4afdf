#include "inspect/ptx/analysis/analysis.hpp"

#include <bit>

namespace lockstep::inspect::ptx {
namespace {

/// NVIDIA's sinf and its kin reduce an argument the slow way if it is at least 105615.
bool leads_to_huge_argument(const analysis& facts, int branch, int side) {
  constexpr std::int64_t threshold = std::bit_cast<std::uint32_t>(105615.0F);
  const int condition = facts.condition_of(branch);
  if (condition == none) return false;
  for (const auto& [id, truth] :
       tests_in(facts.values, condition, facts.flow.blocks[branch].successors[0] == side, false)) {
    const value& test = facts.values[id];
    if (test.code != op::setp || !test.form->type.is_float()) continue;
    const value& limit = facts.values[test.inputs[1]];
    const bool is_above = (test.form->compares == relation::gt || test.form->compares == relation::ge) == truth;
    if (is_above && limit.is == value::kind::constant && limit.number == threshold) return true;
  }
  return false;
}

void find_rare_blocks(analysis& facts) {
  const flow_graph& flow = facts.flow;
  facts.is_rare.assign(flow.blocks.size(), 0);
  const auto calls_slow_path = [&](const instruction& one) {
    const symbol* callee = callee_of(facts.code, one);
    return callee != nullptr && (is_slow_path(callee->name) || callee->name == "__assertfail");
  };
  for (const int b : flow.order) {
    const block& one = flow.blocks[b];
    if (one.dominator == none || b == flow.exit()) continue;
    facts.is_rare[b] = facts.is_rare[one.dominator];
    if (one.predecessors.size() != 1 || flow.blocks[one.dominator].successors.size() < 2) continue;
    bool is_rare = one.successors.empty() || leads_to_huge_argument(facts, one.dominator, b);
    for (int at = one.begin; at < one.end; ++at) is_rare = is_rare || calls_slow_path(facts.code.instructions[at]);
    if (is_rare) facts.is_rare[b] = 1;
  }
}

}  // namespace

analysis::analysis(const module& in, const function& of)
    : unit(in), code(of), flow(of), values(of, flow), sums(of, flow, values) {
  find_rare_blocks(*this);
  find_dependence(*this);
  find_splits(*this);
  count_iterations(*this);
  find_accesses(*this);
}

int analysis::condition_of(int block) const {
  if (flow.blocks[block].successors.size() < 2) return none;
  const int last = flow.blocks[block].end - 1;
  const instruction& branch = code.instructions[last];
  return branch.form->code == op::brx ? values.read[branch.first] : values.guards[last];
}

std::vector<std::pair<int, bool>> tests_in(const value_graph& values, int condition, bool truth, bool either) {
  std::vector<std::pair<int, bool>> tests, open{{condition, truth}};
  for (int steps = 0; !open.empty(); ++steps) {
    const auto [id, wanted] = open.back();
    open.pop_back();
    const value& one = values[id];
    const bool is_logic = steps < 64 && one.is_logic();
    const std::optional<std::int64_t> flip =
        is_logic && one.code == op::bit_xor ? values.integer(one.inputs[1]) : std::nullopt;
    if (one.is == value::kind::negation || (is_logic && one.code == op::bit_not) || flip) {
      open.emplace_back(one.inputs[0], flip == 0 ? wanted : !wanted);
    } else if (is_logic && (one.code == op::bit_and || one.code == op::bit_or) &&
               (either || wanted == (one.code == op::bit_and))) {
      for (const int input : one.inputs) open.emplace_back(input, wanted);
    } else {
      tests.emplace_back(id, wanted);
    }
  }
  return tests;
}

}  // namespace lockstep::inspect::ptx
