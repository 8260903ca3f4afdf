#include "exec/planner.hpp"

#include "exec/plan_graph.hpp"
#include "exec/plan_stencil.hpp"
#include "routines/routines.hpp"

namespace lockstep::compiler {

std::shared_ptr<const plan> planner::plan_for(const ir::graph& graph) {
  std::string key = graph.key();
  if (const auto known = plans_.find(key); known != plans_.end()) return known->second;
  return remember(std::move(key), plan_graph(graph, *this));
}

std::shared_ptr<const plan> planner::stencil_plan_for(const ir::loop& loop) {
  if (const auto known = plans_.find(loop.key); known != plans_.end()) return known->second;
  return remember(loop.key, plan_stencil(loop, *this));
}

std::shared_ptr<const plan> planner::remember(std::string key, plan made) {
  // A program whose slices keep moving never repeats a plan, so the cache must not only grow.
  constexpr std::size_t most_steps = 1 << 14;
  if (cached_steps_ > most_steps) forget_plans();
  cached_steps_ += made.steps.size() + 1;
  return plans_.emplace(std::move(key), std::make_shared<const plan>(std::move(made))).first->second;
}

pass_context planner::context_for_passes() {
  const auto stencil_obstacle = [this](const ir::loop& loop) {
    const std::shared_ptr<const plan> block = stencil_plan_for(loop);
    return block->is_temporal_block() ? std::string{} : block->remark;
  };
  return {stencil_obstacle, &first_merges_};
}

void planner::forget_plans() {
  plans_.clear();
  routines_.clear();
  first_merges_.clear();
  cached_steps_ = 0;
}

std::shared_ptr<routine_code> planner::code_for(const ir::graph& graph, int routine) {
  ir::graph call;
  std::vector<ir::operand> operands;
  for (const ir::operand& each : graph.operands_of(routine))
    operands.push_back(call.whole(ir::source::input, call.add_input({each.type, each.view.layout})));
  call.append(graph, routine, operands);
  std::shared_ptr<routine_code>& known = routines_[call.key()];
  if (!known) known = std::make_shared<routine_code>(routine_code{{}, std::move(call)});
  // A host compiles nothing for a routine.
  if (target_.model != runtime::execution_model::simt) job_for(routine_call{known, {}, 0})->finish();
  return known;
}

const std::shared_ptr<compile_job>& planner::job_for(const launch& kernel) {
  if (kernel.entry->needs_a_job()) {
    kernel.entry->job = std::make_shared<compile_job>([this, how = kernel.how, entry = kernel.entry] {
      entry->value = how->find(*device_.compile(how->source(mode_), mode_));
    });
  }
  return kernel.entry->job;
}

const std::shared_ptr<compile_job>& planner::job_for(const routine_call& routine) {
  if (routine.code->needs_a_job()) {
    routine.code->job = std::make_shared<compile_job>(
        [this, code = routine.code] { code->value = routines::prepare(code->call, 0, device_, mode_); });
  }
  return routine.code->job;
}

}  // namespace lockstep::compiler
