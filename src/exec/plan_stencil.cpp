#include "exec/plan_stencil.hpp"

#include "codegen/temporal_block.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace lockstep::compiler {
namespace {

using stencil::array, stencil::box, stencil::point;

std::string to_string(const point& extents, const box& grid) {
  std::vector<std::int64_t> shown;
  for (int axis = 0; axis < stencil::grid_rank; ++axis)
    if (grid.extent(axis) > 1) shown.push_back(extents[axis]);
  return fmt::format("({})", fmt::join(shown, ", "));
}

/// Other tiles still read the old state, so the new one goes into memory of its own.
plan plan_of(const ir::loop& loop, const stencil::step& work, const stencil::temporal_block& fitted, planner& owner) {
  const auto inputs = static_cast<int>(loop.body.inputs.size());
  launch kernel{fitted.how,
                owner.entry_for(*fitted.how),
                {},
                std::vector<int>(work.scalars + 1),
                std::ranges::any_of(loop.scalars, &ir::loop_scalar::is_tabled)};
  for (const array& each : work.arrays) kernel.addresses.push_back({each.input, each.origin});
  for (const array& each : std::span{work.arrays}.first(work.state))
    kernel.addresses.push_back({inputs + each.input, each.origin});
  for (const int input : work.singles) kernel.addresses.push_back({input});
  for (const array& each : work.logs) kernel.addresses.push_back({inputs + each.input, each.origin});
  kernel.scalars[0] = work.scalars;
  std::iota(kernel.scalars.begin() + 1, kernel.scalars.end(), 0);

  plan made{inputs + loop.result_count(), {}, {{.kernel = std::move(kernel)}}, {}, fitted.depth};
  for (int k = 0; k < loop.result_count(); ++k) {
    const bool in_place = std::ranges::count(loop.logs, k) > 0;
    made.steps[0].allocations.push_back({inputs + k, loop.body.value_of(loop.body.outputs[k]).bytes(),
                                         std::vector<int>(in_place ? 1 : 0, k), in_place ? k : -1});
    made.outputs.push_back(inputs + k);
  }
  made.remark = fmt::format("over {}, {} in tiles of {}", to_string(work.grid.high, work.grid),
                            work.is_straight() ? "one pass" : fmt::format("{} steps a block", fitted.depth),
                            to_string(fitted.tile, work.grid));
  return made;
}

}  // namespace

plan plan_stencil(const ir::loop& loop, planner& owner) {
  if (loop.state > 0 && loop.result_count() > loop.state) return {.remark = "the program holds its temporaries"};
  try {
    const stencil::step work = stencil::find_step(loop);
    const auto fit = owner.target().model == runtime::execution_model::simt ? stencil::fit_simt : stencil::fit_simd;
    return plan_of(loop, work, fit(work, owner.target()), owner);
  } catch (const stencil::obstacle& found) {
    return {.remark = std::string{found.why}};
  }
}

}  // namespace lockstep::compiler
