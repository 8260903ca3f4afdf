#include "compiler/engine.hpp"

#include <lockstep/error.hpp>

#include "backends/reference/interpreter.hpp"
#include "compiler/roll_loops.hpp"
#include "runtime/diagnostics.hpp"

#include <algorithm>

namespace lockstep::compiler {
namespace {

using runtime::execution_model;

/// Instructions over all elements and trips of a node.
double operations_of(const ir::graph& graph, std::span<const ir::word> scalars, int id) {
  if (graph.nodes[id].code == ir::op::result) return 0;
  const auto once = static_cast<double>(graph.space_of(id)->size) * ir::cost_of(graph, id);
  if (graph.nodes[id].code != ir::op::loop) return once;
  return once * static_cast<double>(weight_of(graph, scalars, id)) / std::max(graph.loop_of(id).body.size(), 1);
}

bool has_conditional_loop(const ir::graph& graph) {
  return std::ranges::any_of(graph.loops,
                             [](const auto& loop) { return loop->conditional || has_conditional_loop(loop->body); });
}

}  // namespace

estimate::estimate(const runtime::code_target& target) {
  const bool gpu = target.model == execution_model::simt;
  operations_per_second = target.workers * (gpu ? 2e11 : 1e9 * std::max(target.vector_bytes, 1));
  bytes_per_second = target.workers * (gpu ? 2e10 : 8e9);
}

double estimate::seconds(const ir::graph& graph, std::span<const ir::word> scalars, int first, int last) const {
  double total = 0;
  for (int id = first; id < last; ++id) {
    total += operations_of(graph, scalars, id) / operations_per_second;
    // Fusion ends at a write or a reduction, so each is a pass over memory.
    if (const ir::op code = graph.nodes[id].code; code == ir::op::write || is_reduction(code))
      total += pass_seconds(ir::value_type{graph.nodes[id].type, graph.space_of(id)}.bytes());
  }
  return total;
}

double estimate::seconds(const ir::graph& graph, std::span<const ir::word> scalars, int count,
                         std::span<const run> runs) const {
  double total = 0;
  int done = 0;
  for (const run& each : runs) {
    total +=
        seconds(graph, scalars, done, each.start) + each.trips * seconds(graph, scalars, each.start, each.node(1, 0));
    done = each.end();
  }
  return total + seconds(graph, scalars, done, count);
}

/// Like renting skis: interpret the same operations until that has cost a good part of a compile.
bool engine::is_too_small_to_compile(const ir::graph& tape, int count, std::span<const ir::word> scalars) {
  constexpr double per_node = 3e-7, per_operation = 4e-10, per_byte = 1e-10, launch = 5e-6, budget = 8e-3;
  if (has_conditional_loop(tape)) return false;  // nobody knows how long that takes
  double seconds = 0;
  std::size_t hash = 0;
  for (int id = 0; id < count; ++id) {
    const ir::node& each = tape.nodes[id];
    seconds +=
        per_node * static_cast<double>(weight_of(tape, scalars, id)) + per_operation * operations_of(tape, scalars, id);
    if (each.code != ir::op::loop) {
      // The interpreter stores every result, and copies an input before it writes a slice of it.
      const bool in_place = each.code == ir::op::write && tape.operands_of(id)[0].from == ir::source::node;
      if (!in_place) seconds += per_byte * static_cast<double>(ir::value_type{each.type, each.shape}.bytes());
    }
    if (seconds > budget) return false;
    if (id < 32) hash = hash * 1021 + static_cast<std::size_t>(each.code) * 16 + static_cast<std::size_t>(each.type);
  }
  return seconds < launch || (seconds_interpreted_[hash % 65521] += seconds) < budget;
}

values engine::compute(const ir::graph& tape, int count, const std::vector<run>& runs, const values& inputs,
                       std::span<const ir::word> scalars, math_mode mode) {
  const bool always_compile = get_always_compile();
  const runtime::code_target target = device_.target();
  const auto interpret = [&] {
    device_.default_stream().synchronize();
    return reference::interpret(device_, tape, inputs, scalars);
  };
  const bool on_host = target.model != execution_model::simt;
  if (target.model == execution_model::interpreted ||
      (on_host && !always_compile && is_too_small_to_compile(tape, count, scalars)))
    return interpret();

  const rolled work = roll_loops(tape, scalars, count, runs);
  std::vector<plan_input> used;
  for (const int origin : work.input_origins) {
    const bool disposable = inputs[origin].use_count() == 1;
    used.push_back({inputs[origin], disposable});
  }
  planner& plans = planners_.try_emplace(mode == math_mode::fast, target).first->second;
  try {
    return execute(device_, mode, *plans.plan_for(work.graph), used, work.scalars, work.table);
  } catch (const missing_compiler& missing) {
    if (!on_host || always_compile) throw;
    runtime::warn_once(std::string{"arrays are interpreted, which is many times slower. "} + missing.what());
    return interpret();
  }
}

void engine::forget_plans() {
  for (auto& [fast, plans] : planners_) plans.forget_plans();
}

}  // namespace lockstep::compiler
