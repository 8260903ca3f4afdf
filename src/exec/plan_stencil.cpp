#include "exec/plan_stencil.hpp"

#include "passes/stencil/step.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace lockstep::compiler::stencil {
namespace {

std::string to_string(const point& extents, const box& grid) {
  std::vector<std::int64_t> shown;
  for (int axis = 0; axis < grid_rank; ++axis)
    if (grid.extent(axis) > 1) shown.push_back(extents[axis]);
  return fmt::format("({})", fmt::join(shown, ", "));
}

/// Other tiles still read the old state, so the new one goes into memory of its own.
plan plan_of(const ir::loop& loop, const step& work, const pass& fitted, planner& owner) {
  const auto inputs = static_cast<int>(loop.body.inputs.size());
  launch kernel{fitted.how,
                owner.entry_for(*fitted.how),
                {},
                std::vector<int>(work.scalars + 1),
                std::ranges::count(loop.tabled, true) > 0};
  for (const array& each : work.arrays) kernel.addresses.push_back({each.input, each.origin});
  for (const array& each : std::span{work.arrays}.first(work.state))
    kernel.addresses.push_back({inputs + each.input, each.origin});
  for (const int input : work.singles) kernel.addresses.push_back({input});
  for (const array& each : work.logs) kernel.addresses.push_back({inputs + each.input, each.origin});
  kernel.scalars[0] = work.scalars;
  std::iota(kernel.scalars.begin() + 1, kernel.scalars.end(), 0);

  plan made{inputs + loop.state, {}, {{.kernel = std::move(kernel)}}, {}, fitted.depth};
  for (int k = 0; k < loop.state; ++k) {
    const bool in_place = std::ranges::count(loop.logs, k) > 0;
    made.steps[0].allocations.push_back(
        {inputs + k, loop.body.inputs[k].bytes(), std::vector<int>(in_place ? 1 : 0, k), in_place ? k : -1});
    made.outputs.push_back(inputs + k);
  }
  made.remark = fmt::format("over {}, {} steps a pass in tiles of {}", to_string(work.grid.high, work.grid),
                            fitted.depth, to_string(fitted.tile, work.grid));
  return made;
}

}  // namespace

plan plan_pass(const ir::loop& loop, const runtime::code_target& target, planner& owner) {
  if (loop.result_count() > loop.state) return {};
  try {
    const step work = find_step(loop);
    return plan_of(loop, work, (target.model == runtime::execution_model::simt ? fit_simt : fit_simd)(work, target),
                   owner);
  } catch (const obstacle& found) {
    return {0, {}, {}, {}, 0, std::string{found.why}};
  }
}

}  // namespace lockstep::compiler::stencil
