#include "exec/engine.hpp"

#include <lockstep/error.hpp>

#include "exec/describe.hpp"
#include "exec/execute.hpp"
#include "exec/history_rows.hpp"
#include "exec/interpreter/interpreter.hpp"
#include "exec/timed_plan.hpp"
#include "os/float_environment.hpp"
#include "passes/loops/roll_loops.hpp"
#include "passes/pipeline.hpp"
#include "runtime/diagnostics.hpp"

#include <algorithm>
#include <cstdio>

namespace lockstep::compiler {
namespace {

using runtime::execution_model;

std::vector<buffer> buffers_for(const rolled& work, const values& inputs) {
  std::vector<buffer> buffers;
  for (const int origin : work.input_origins) {
    const bool is_disposable = inputs[origin].use_count() == 1;
    buffers.push_back({inputs[origin], inputs[origin]->bytes(), is_disposable ? 1 : 2});
  }
  return buffers;
}

}  // namespace

engine::engine(runtime::device& device) : device_(device) {}
engine::~engine() = default;

values engine::compute(const tape_window& work, const values& inputs, math_mode mode) {
  // The interpreter runs on the caller's thread, which flushes to zero if the program was linked with -ffast-math.
  const os::default_float_environment environment;
  if (device_.target().model == execution_model::interpreted) return interpret(work, inputs, mode, false);
  if (may_interpret() && tiers_.is_too_small_to_compile(work))
    return interpret(work, inputs, mode, tiers_.can_interpret_in_place(work));

  std::unique_ptr<planner>& plans = planners_[mode];
  if (!plans) plans = std::make_unique<planner>(device_, mode);
  std::string dump;
  rolled graph = roll_loops(work.graph, work.scalars, work.count, work.runs);
  optimise(graph, plans->context_for_passes(), runtime::dumping("ir") ? &dump : nullptr);

  std::shared_ptr<const plan> steps = plans->plan_for(graph.graph);
  if (runtime::maybe_instrumented() && runtime::profiling()) [[unlikely]] {
    steps = std::make_shared<const plan>(with_timers(*steps, graph.graph, graph.scalars, graph.table));
  }
  std::optional assigned = assign_buffers(*steps, buffers_for(graph, inputs), graph.scalars, graph.table);
  const bool is_ready = assigned->is_complete();
  if (!is_ready && can_interpret_meanwhile(*assigned, work, mode))
    for (const launch* const each : assigned->missing_kernels) compile_in_background(plans->job_for(*each));
  else if (!is_ready)
    require_compiles(*assigned, *plans);

  if (runtime::dumping("plan")) dump += describe(graph.graph, *plans);
  if (!dump.empty()) std::fputs(dump.c_str(), stderr);
  if (is_ready)
    return outputs_of_tape(execute(device_, *std::move(assigned), graph.scalars, graph.table), graph.output_places);
  assigned.reset();
  return interpret(work, inputs, mode, false);
}

bool engine::may_interpret() const { return device_.target().model == execution_model::simd && !get_always_compile(); }

bool engine::can_interpret_meanwhile(const assignment& assigned, const tape_window& work, math_mode mode) {
  // A kernel in the cache folder is loaded sooner than anything is interpreted.
  const auto takes_long = [&](const launch* each) {
    if (!each->entry->needs_a_job()) return each->entry->job->is_unfinished();
    return device_.has_compiler() && !device_.is_compiled(each->how->source(mode), mode);
  };
  return may_interpret() && assigned.missing_routines.empty() && tiers_.can_interpret_meanwhile(work) &&
         std::ranges::any_of(assigned.missing_kernels, takes_long);
}

void engine::require_compiles(const assignment& assigned, planner& plans) const {
  std::vector<std::shared_ptr<compile_job>> jobs;
  for (const launch* const each : assigned.missing_kernels) jobs.push_back(plans.job_for(*each));
  for (const routine_call* const each : assigned.missing_routines) jobs.push_back(plans.job_for(*each));
  try {
    std::ranges::for_each(jobs, &compile_job::throw_acknowledged_failure);
  } catch (const missing_compiler& missing) {
    if (!may_interpret()) throw;
    return runtime::warn_once(std::string{"arrays are interpreted, which is many times slower. "} + missing.what());
  }
  throw compiles_pending{std::move(jobs)};
}

values engine::interpret(const tape_window& work, const values& inputs, math_mode mode, bool in_place) {
  device_.default_stream().synchronize();
  return interpreter::interpret(device_, mode, work.graph, inputs, work.scalars, in_place);
}

void engine::forget_plans() {
  for (auto& [mode, plans] : planners_) plans->forget_plans();
}

}  // namespace lockstep::compiler
