#include "passes/loops/loop_body.hpp"

#include "passes/loops/loop_space.hpp"

#include <algorithm>

namespace lockstep::compiler {

using ir::operand;
using ir::source;

loop_bodies::loop_bodies(const ir::graph& graph, std::span<const ir::word> scalars, const run& found,
                         std::vector<ir::word>& table)
    : graph_(graph), scalars_(scalars), run_(found), table_(table) {
  for (int position = 0; position < run_.period; ++position) {
    first_variable_.push_back(static_cast<int>(state_.size()));
    for (int age = 1; age <= run_.depth[position]; ++age) state_.push_back({position, age, {}});
  }
  // Whoever reads a variable's oldest value reads, in the first iterations, each of its starting values.
  for (int position = 0; position < run_.period; ++position)
    for (int k = 0; k < graph_.nodes[run_.node(0, position)].count; ++k) {
      const auto [from, age] = source_of(position, distance_of(graph_, run_, position, k));
      for (int iteration = 0; iteration < age; ++iteration) {
        operand start = graph_.operands_of(run_.node(iteration, position))[k];
        start.view = {graph_.nodes[run_.node(0, from)].shape};
        state_[variable_for(from, age - iteration)].start = start;
      }
    }
}

std::pair<int, int> loop_bodies::source_of(int position, int distance) const {
  const int age = (distance - position + run_.period - 1) / run_.period;
  return {position - distance + age * run_.period, age};
}

std::vector<bool> loop_bodies::positions_needed(const std::vector<int>& temporaries) const {
  std::vector<bool> needed(run_.period);
  for (const variable& each : state_) needed[each.position] = true;
  for (const int position : temporaries) needed[position] = true;
  for (int position = run_.period - 1; position >= 0; --position)
    for (int k = 0; needed[position] && k < graph_.nodes[run_.node(0, position)].count; ++k)
      if (const int distance = distance_of(graph_, run_, position, k); distance <= position)
        needed[position - distance] = true;
  return needed;
}

loop_bodies::scalar loop_bodies::tabulate(int position, int k) {
  if (const auto known = tabulated_.find({position, k}); known != tabulated_.end()) return known->second;
  const operand& first = graph_.operands_of(run_.node(0, position))[k];
  const bool is_offset = first.from != source::scalar;
  const auto value_in = [&](int iteration) {
    const operand& each = graph_.operands_of(run_.node(iteration, position))[k];
    return is_offset ? ir::to_word(each.view.offset) : scalars_[each.id];
  };
  scalar result{is_offset ? int64 : first.type, value_in(0), -1};
  int iteration = 1;
  while (iteration < run_.iterations && value_in(iteration) == result.value) ++iteration;
  if (iteration < run_.iterations) {
    std::vector<ir::word> row(run_.iterations);
    for (iteration = 0; iteration < run_.iterations; ++iteration) row[iteration] = value_in(iteration);
    // Views that move together share a row, so that they are known to be the same view.
    const auto end = static_cast<int>(table_.size());
    result.row = is_offset ? offset_rows_.try_emplace(row, end).first->second : end;
    if (result.row == end) table_.insert(table_.end(), row.begin(), row.end());
  }
  tabulated_[{position, k}] = result;
  return result;
}

operand loop_bodies::operand_in(body& made, ir::loop& loop, const std::vector<int>& nodes, int position, int k) {
  operand each = graph_.operands_of(run_.node(run_.iterations - 1, position))[k];
  if (const scalar changing = tabulate(position, k); each.from == source::scalar || changing.row >= 0) {
    auto known = changing.row >= 0 ? std::ranges::find(made.scalars, changing.row, &scalar::row) : made.scalars.end();
    if (known == made.scalars.end()) known = made.scalars.insert(known, changing);
    const auto id = static_cast<int>(known - made.scalars.begin());
    if (each.from == source::scalar)
      each.id = id;
    else
      each.view = {each.view.layout, 0, id};
  }
  if (!each.is_array()) return each;

  if (const int distance = distance_of(graph_, run_, position, k); distance > 0) {
    const auto [from, age] = source_of(position, distance);
    each.from = age == 0 ? source::node : source::input;
    each.id = age == 0 ? nodes[from] : variable_for(from, age);
    return each;
  }
  auto known =
      std::ranges::find_if(made.invariants, [&](const operand& x) { return x.from == each.from && x.id == each.id; });
  if (known == made.invariants.end()) {
    known = made.invariants.insert(known, graph_.whole(each.from, each.id));
    loop.body.add_input(graph_.value_of(each));
  }
  each.from = source::input;
  each.id = loop.state + static_cast<int>(known - made.invariants.begin());
  return each;
}

const loop_bodies::body& loop_bodies::with(const std::vector<int>& temporaries) {
  body& made = bodies_[temporaries];
  if (made.loop) return made;
  made.temporaries = temporaries;
  ir::loop loop;
  loop.state = static_cast<int>(state_.size());
  loop.stands_alone = run_.stands_alone;
  for (const variable& each : state_) loop.body.add_input({each.start.type, each.start.view.layout});

  const std::vector<bool> needed = positions_needed(temporaries);
  std::vector<int> nodes(run_.period);
  std::vector<operand> operands;
  for (int position = 0; position < run_.period; ++position) {
    if (!needed[position]) continue;
    const int id = run_.node(run_.iterations - 1, position);
    operands.clear();
    for (int k = 0; k < graph_.nodes[id].count; ++k) operands.push_back(operand_in(made, loop, nodes, position, k));
    nodes[position] = loop.body.append(graph_, id, operands);
  }
  for (const variable& each : state_)
    loop.body.outputs.push_back(each.age == 1
                                    ? loop.body.whole(source::node, nodes[each.position])
                                    : loop.body.whole(source::input, variable_for(each.position, each.age - 1)));
  for (const int position : temporaries) loop.body.outputs.push_back(loop.body.whole(source::node, nodes[position]));

  std::vector<std::span<const ir::word>> rows;
  for (const scalar& each : made.scalars) {
    loop.scalars.push_back({.is_tabled = each.row >= 0});
    rows.push_back(each.row >= 0 ? std::span{table_}.subspan(each.row, run_.iterations) : std::span<ir::word>{});
  }
  if (temporaries.empty()) loop.space = loop_space(loop, rows).space;
  if (temporaries.empty() && loop.space == nullptr) loop.logs = find_logs(loop, rows);
  made.loop = ir::seal(std::move(loop));
  return made;
}

}  // namespace lockstep::compiler
