#include "exec/engine.hpp"

#include <lockstep/error.hpp>

#include "backends/cpu/scheduler.hpp"
#include "exec/interpreter/interpreter.hpp"
#include "exec/timed_plan.hpp"
#include "passes/loops/split_loops.hpp"
#include "runtime/diagnostics.hpp"
#include "runtime/memory/pool.hpp"
#include "runtime/profile/instrumentation.hpp"

#include <algorithm>

namespace lockstep::compiler {
namespace {

using runtime::execution_model;

bool has_conditional_loop(const ir::graph& graph) {
  return std::ranges::any_of(graph.loops,
                             [](const auto& loop) { return loop->conditional || has_conditional_loop(loop->body); });
}

// What a compiled kernel costs the host, and what each node does in a graph that must be planned anew.
constexpr double launch_seconds = 2e-6, plan_seconds = 2e-6;

/// What the interpreter spends on an element beside arithmetic, in operations.
double handling_of(const ir::graph& tape, int id) {
  constexpr std::int64_t cached_elements = 1 << 15;
  const ir::node& node = tape.nodes[id];
  double handling = tape.space_of(id)->size > cached_elements ? 5 : 0;
  for (const ir::operand& each : tape.operands_of(id))
    if (each.from != ir::source::scalar && (!each.view.layout->is_dense() || ir::is_complex(each.type))) handling += 3;
  const bool plain_sum = node.code == ir::op::sum && ir::is_float(node.type) && node.shape->size == 1;
  return handling + (node.code >= ir::op::gather && node.code < ir::op::write && !plain_sum ? 15 : 0);
}

/// How much longer the interpreter takes for nodes [first, last) than compiled code that costs `overhead` a node.
double seconds_lost(const ir::graph& tape, std::span<const ir::word> scalars, int first, int last, double overhead) {
  constexpr double per_node = 1e-7, per_operation = 2e-10;
  const cost_model interpreter{runtime::code_target{}};
  double seconds = 0;
  for (int id = first; id < last; ++id) {
    double operations = interpreter.operations_of(tape, scalars, id);
    if (tape.nodes[id].code < ir::op::loop)
      operations += handling_of(tape, id) * static_cast<double>(tape.space_of(id)->size);
    seconds += per_node * nodes_run(tape, scalars, id) + per_operation * operations - overhead;
  }
  return seconds;
}

}  // namespace

/// Small work that calls nothing will not run out of memory halfway, unless the program has set a limit.
bool engine::can_interpret_in_place(const ir::graph& tape) const {
  return tape.routines.empty() && tape.loops.empty() && device_.pool().limit() == 0;
}

/// Like renting skis: interpret the same operations until the time that this has lost would have paid for a compile.
bool engine::is_too_small_to_compile(const ir::graph& tape, int count, const std::vector<run>& runs,
                                     std::span<const ir::word> scalars) {
  constexpr double compile = 0.05, per_byte = 5e-11;
  // The interpreter stores every result, and one thread of it is no match for all cores on a large array.
  const auto is_large = [](const ir::node& each) { return is_elementwise(each.code) && each.shape->size > 1 << 20; };
  if (std::ranges::any_of(std::span{tape.nodes}.first(count), is_large)) return false;
  if (has_conditional_loop(tape)) return false;  // nobody knows how long that takes
  double lost = -launch_seconds;
  int done = 0;
  for (const run& each : runs) {
    const auto nodes = std::span{tape.nodes}.subspan(each.start, each.period);
    const bool one_kernel = std::ranges::all_of(nodes, ir::is_elementwise, &ir::node::code);
    lost +=
        seconds_lost(tape, scalars, done, each.start, plan_seconds) +
        each.iterations * seconds_lost(tape, scalars, each.start, each.node(1, 0), one_kernel ? 0 : launch_seconds / 4);
    done = each.end();
  }
  lost += seconds_lost(tape, scalars, done, count, plan_seconds);
  // Otherwise it copies an input before it writes a part of it.
  for (int id = can_interpret_in_place(tape) ? count : 0; id < count; ++id) {
    const ir::op code = tape.nodes[id].code;
    const bool writes = code == ir::op::write || (code == ir::op::routine && tape.routine_of(id).updates);
    if (const ir::operand& target = tape.operands_of(id)[0]; writes && target.from == ir::source::input)
      lost += per_byte * static_cast<double>(tape.inputs[target.id].bytes());
  }
  if (lost <= 0 || lost > compile / 2) return lost <= 0;

  // A cut may fall anywhere in a loop, so the order of the operations does not count.
  std::size_t kinds = 0;
  for (const ir::node& each : std::span{tape.nodes}.first(std::min(count, 256)))
    kinds |= std::size_t{1} << (static_cast<std::size_t>(each.code) * 13 + static_cast<std::size_t>(each.type)) % 61;
  return (seconds_lost_[kinds % 65521] += lost) < compile;
}

values engine::compute(const ir::graph& tape, int count, const std::vector<run>& runs, const values& inputs,
                       std::span<const ir::word> scalars, math_mode mode) {
  // The interpreter runs on the caller's thread, which flushes to zero if the program was linked with -ffast-math.
  const cpu::default_float_environment environment;
  const bool always_compile = get_always_compile();
  const runtime::code_target target = device_.target();
  const auto interpret = [&](bool small) {
    device_.default_stream().synchronize();
    return interpreter::interpret(device_, mode, tape, inputs, scalars, small && can_interpret_in_place(tape));
  };
  const bool on_host = target.model != execution_model::simt;
  if (target.model == execution_model::interpreted) return interpret(false);
  if (on_host && !always_compile && is_too_small_to_compile(tape, count, runs, scalars)) return interpret(true);

  planner& plans = planners_.try_emplace(mode, device_, mode).first->second;
  const rolled work = split_loops(roll_loops(tape, scalars, count, runs), plans);
  std::vector<plan_input> used;
  for (const int origin : work.input_origins) {
    const bool disposable = inputs[origin].use_count() == 1;
    used.push_back({inputs[origin], disposable});
  }
  try {
    std::shared_ptr<const plan> steps = plans.plan_for(work.graph);
    if (runtime::maybe_instrumented() && runtime::profiling()) [[unlikely]] {
      steps = std::make_shared<const plan>(with_timers(*steps, device_, work.graph, work.scalars, work.table));
    }
    return execute(device_, mode, *steps, used, work.scalars, work.table);
  } catch (const missing_compiler& missing) {
    if (!on_host || always_compile) throw;
    runtime::warn_once(std::string{"arrays are interpreted, which is many times slower. "} + missing.what());
    return interpret(false);
  }
}

void engine::forget_plans() {
  for (auto& [mode, plans] : planners_) plans.forget_plans();
}

}  // namespace lockstep::compiler
