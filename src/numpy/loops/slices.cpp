#include "numpy/loops/slices.hpp"

#include <lockstep/array/creation.hpp>
#include <lockstep/array/elementwise.hpp>
#include <lockstep/array/reductions.hpp>
#include <lockstep/array/views.hpp>

#include "passes/loops/loop_space.hpp"
#include "passes/loops/resumable_loop.hpp"
#include "runtime/registry.hpp"
#include "trace/recorder.hpp"
#include "trace/tape.hpp"
#include "trace/waiting.hpp"

#include <algorithm>
#include <cmath>

namespace lockstep::arrays {
namespace {

using array_list = std::vector<array>;

array_list record_loop(const char* call, const traced_loop& traced, const std::shared_ptr<const ir::loop>& loop,
                       std::int64_t iterations, array_list start) {
  const recording lock;
  runtime::device& on = *state_of(call, start[0]).device;
  std::vector<term> terms{term::number(int32, ir::word_as(int32, iterations))};
  for (const array& each : start) terms.push_back(term::of(state_of(call, each)));
  for (const array& each : traced.captures) terms.push_back(term::whole(state_of(call, each)));
  for (const traced_loop::number& each : traced.scalars) {
    terms.push_back(term::number(each.type, each.value));
    terms.back().generator = each.generator;
    if (each.check) terms.back().check = &each.check;
  }
  array_list results = scope_for(call, on, terms, true).append_loop(loop, terms);
  start.clear();
  flush_if_shared(on);
  return results;
}

double iteration_seconds(const traced_loop& traced, const compiler::cost_model& speed) {
  const recording lock;
  return std::max(speed.iteration_seconds(traced.loop, traced.numbers()), 1e-9);
}

/// Whether it has, at any depth, a conditional loop that is not brief.
bool has_unbounded_loop(const ir::graph& body, std::span<const ir::word> scalars) {
  for (int id = 0; id < body.size(); ++id) {
    if (body.nodes[id].code != ir::op::loop) continue;
    const ir::loop& inner = body.loop_of(id);
    if (inner.conditional && scalars[body.operands_of(id)[0].id] == 0) return true;
    if (has_unbounded_loop(inner.body, ir::scalars_in_body(body, id, scalars))) return true;
  }
  return false;
}

/// Whether a launch may have to stop in the middle of an iteration.
bool has_long_inner_loop(const traced_loop& traced, runtime::device& on) {
  return !traced.loop.body.loops.empty() &&
         (has_unbounded_loop(traced.loop.body, traced.numbers()) ||
          iteration_seconds(traced, compiler::cost_model{on.target()}) > compiler::slice_seconds);
}

/// Waits for it. A failed check is left for the program's own read to find.
std::int64_t read_count(const char* call, const array& count) {
  std::shared_ptr<runtime::memory> memory;
  array_state& state = state_of(call, count);
  {
    const recording lock;
    memory = memory_of(call, state.storage());
  }
  std::int64_t value = 0;
  const waiting announced;
  state.device->default_stream().download(&value, memory->data(), sizeof value);
  return value;
}

/// Undoes a broadcast of `own` to the shape of `wide`.
array narrowed(const char* call, const array& wide, const ir::layout* own) {
  const recording lock;
  array_state& state = state_of(call, wide);
  if (state.shape() == own) return wide;
  const ir::axis_list all = state.view.layout->axes();
  ir::axis_list kept;
  for (int k = 0; k < own->rank(); ++k) kept.push_back({own->shape[k], all[all.size() - own->rank() + k].stride});
  return copy(make_view(state, {ir::intern(kept)}));
}

/// Gives each element a budget for each launch, until all have finished.
array_list run_with_budgets(const char* call, traced_loop traced, std::int64_t iterations, array_list values) {
  runtime::device& on = *state_of(call, values[0]).device;
  const runtime::code_target target = on.target();
  const compiler::cost_model speed{target};
  const ir::layout& space = *traced.loop.space;
  const compiler::resumable_loop resumable = [&] {
    const recording lock;
    return compiler::make_resumable(traced.loop, speed);
  }();
  for (const auto& [type, value] : resumable.constants) traced.scalars.push_back({type, value, nullptr});

  const auto everywhere = [&](std::int64_t value, dtype type) {
    return broadcast_to(full({}, value, type, runtime::handle_of(on)), space.shape);
  };
  for (array& each : values) each = broadcast_to(each, space.shape);
  values.push_back(everywhere(traced.loop.conditional ? 1 : iterations, int32));
  while (std::ssize(values) < resumable.loop->state - 1)
    values.push_back(everywhere(0, resumable.loop->body.inputs[values.size()].type));

  for (std::int64_t unfinished = space.size; unfinished > 0; allow_interruption()) {
    // One element keeps its whole warp busy.
    const double lanes = static_cast<double>(unfinished) * std::max(target.warp_size, 32);
    const double budget = speed.slice_operations(std::min(lanes, static_cast<double>(space.size)));
    values.push_back(everywhere(1 + static_cast<std::int64_t>(budget), int32));
    values = record_loop(call, traced, resumable.loop, 0, std::move(values));
    const array count = sum(std::move(values.back()) <= 0);
    values.pop_back();
    unfinished = read_count(call, count);
  }
  values.resize(traced.loop.state);
  for (int k = 0; k < traced.loop.state; ++k) values[k] = narrowed(call, values[k], traced.loop.body.inputs[k].shape);
  return values;
}

array_list record_counted(const char* call, traced_loop traced, std::int64_t iterations, array_list values) {
  runtime::device& on = *state_of(call, values[0]).device;
  const bool has_watchdog = launches_under_watchdog(on),
             needs_budgets = has_watchdog && has_long_inner_loop(traced, on);
  // An outer loop would join the slices again.
  traced.loop.stands_alone =
      compiler::is_long(iterations, std::min<std::int64_t>(iterations, INT32_MAX) * traced.loop.body.size()) ||
      (has_watchdog && !traced.loop.body.loops.empty());
  const std::shared_ptr<const ir::loop> loop = ir::seal(traced.loop);
  double most = INT32_MAX;
  if (this_thread().innermost == nullptr && !needs_budgets) {
    std::size_t bytes = 0;
    for (int k = 0; k < loop->state; ++k) bytes += loop->body.inputs[k].bytes();
    const compiler::cost_model speed{on.target()};
    most = std::clamp(speed.slice_seconds_for(bytes) / iteration_seconds(traced, speed), 1.0, most);
    if (constexpr double whole = compiler::whole_blocks; loop->is_replayed() && !has_watchdog && most > whole / 2)
      most = std::min(std::ceil(most / whole) * whole, double{INT32_MAX});
  }
  while (true) {
    const std::int64_t now = std::min(iterations, static_cast<std::int64_t>(most));
    values = needs_budgets ? run_with_budgets(call, traced, now, std::move(values))
                           : record_loop(call, traced, loop, now, std::move(values));
    iterations -= now;
    if (iterations == 0) return values;
    traced.advance(now);
    if (this_thread().innermost == nullptr) eval(values[0]);
    allow_interruption();
  }
}

}  // namespace

bool launches_under_watchdog(runtime::device& on) { return this_thread().innermost == nullptr && on.target().watchdog; }

bool can_slice(const traced_loop& traced, runtime::device& on) {
  if (!launches_under_watchdog(on)) return true;
  const bool writes_slices = std::ranges::max(compiler::sliced_state(traced.loop)) >= 0;
  return !writes_slices || !has_long_inner_loop(traced, on);
}

array_list record_slices(const char* call, traced_loop traced, std::int64_t iterations, array_list start) {
  if (!traced.loop.conditional) return record_counted(call, std::move(traced), iterations, std::move(start));
  if (iterations == 0 && launches_under_watchdog(*state_of(call, start[0]).device))
    return run_with_budgets(call, std::move(traced), 0, std::move(start));
  return record_loop(call, traced, ir::seal(traced.loop), iterations, std::move(start));
}

}  // namespace lockstep::arrays
