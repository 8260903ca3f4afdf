// The plans, kernels and routines of one device in one math mode. The recorder's lock covers it.
#pragma once

#include "exec/plan.hpp"
#include "passes/pass.hpp"

#include <unordered_map>

namespace lockstep::compiler {

class planner {
public:
  planner(runtime::device& device, math_mode mode) : device_(device), mode_(mode), target_(device.target()) {}

  [[nodiscard]] const runtime::code_target& target() const { return target_; }

  [[nodiscard]] std::shared_ptr<const plan> plan_for(const ir::graph& graph);
  /// The plan of a temporal block if the loop is a stencil, and otherwise one with only a remark.
  [[nodiscard]] std::shared_ptr<const plan> stencil_plan_for(const ir::loop& loop);
  /// What the passes need to know of the device, and remember between flushes.
  [[nodiscard]] pass_context context_for_passes();
  /// Plans and routines refer to layouts; kernels do not, and stay.
  void forget_plans();

  // These compile nothing yet.
  [[nodiscard]] compiled<entry_points>* entry_for(const schedule& how) { return &kernels_[how.key()]; }
  [[nodiscard]] std::shared_ptr<routine_code> code_for(const ir::graph& graph, int routine);

  // These give it a job that will make it ready, unless it has one.
  const std::shared_ptr<compile_job>& job_for(const launch& kernel);
  const std::shared_ptr<compile_job>& job_for(const routine_call& routine);

private:
  std::shared_ptr<const plan> remember(std::string key, plan made);

  runtime::device& device_;
  math_mode mode_;
  runtime::code_target target_;
  std::unordered_map<std::string, std::shared_ptr<const plan>> plans_;
  std::unordered_map<std::string, std::shared_ptr<routine_code>> routines_;
  std::unordered_map<std::string, std::vector<int>> first_merges_;
  std::size_t cached_steps_ = 0;
  std::unordered_map<std::string, compiled<entry_points>> kernels_;
};

}  // namespace lockstep::compiler
