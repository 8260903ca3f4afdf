#include "passes/loops/variables.hpp"

#include "ir/graph/rewriter.hpp"

#include <algorithm>
#include <numeric>

namespace lockstep::compiler {

using ir::operand;

std::vector<state_part> whole_state(const ir::loop& loop) {
  std::vector<state_part> parts;
  for (int k = 0; k < loop.state; ++k) parts.push_back({k, {loop.body.inputs[k].shape}});
  return parts;
}

std::vector<std::vector<int>> independent_sets(const ir::loop& loop) {
  const ir::graph& body = loop.body;
  std::vector<int> leader(loop.state), owner(body.place_count(), -1);
  std::iota(leader.begin(), leader.end(), 0);
  std::ranges::copy(leader, owner.begin());
  const auto join = [&](int& set, const operand& each) {
    const int other = each.is_array() ? owner[body.place_of(each)] : -1;
    if (set < 0) set = other;
    if (other >= 0) std::ranges::replace(leader, int{leader[other]}, int{leader[set]});
  };
  for (int id = 0; id < body.size(); ++id)
    for (const operand& each : body.operands_of(id)) join(owner[body.place_of(id)], each);
  for (int k = 0; k < loop.state; ++k) join(owner[k], body.outputs[k]);

  std::vector<std::vector<int>> sets(loop.state);
  for (int k = 0; k < loop.state; ++k) sets[leader[k]].push_back(k);
  std::erase(sets, std::vector<int>{});
  return sets;
}

ir::loop with_body(const ir::loop& model, ir::graph body) {
  ir::loop made;
  made.state = static_cast<int>(body.outputs.size());
  made.body = std::move(body);
  made.scalars = model.scalars;
  made.stands_alone = model.stands_alone;
  return made;
}

ir::loop loop_of(const ir::loop& whole, std::span<const int> variables, std::span<const int> constant) {
  const ir::graph& from = whole.body;
  ir::graph body;
  ir::rewriter rewrite{from, body};
  const auto keep_input = [&](int k) {
    rewrite.replace(k, body.whole(ir::source::input, body.add_input(from.inputs[k])));
  };
  std::ranges::for_each(variables, keep_input);
  std::ranges::for_each(constant, keep_input);
  for (int k = whole.state; k < std::ssize(from.inputs); ++k) keep_input(k);
  std::vector<operand> outputs;
  for (const int k : variables) outputs.push_back(from.outputs[k]);
  rewrite.copy_needed(outputs);
  return with_body(whole, std::move(body));
}

}  // namespace lockstep::compiler
