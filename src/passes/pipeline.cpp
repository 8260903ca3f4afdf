#include "passes/pipeline.hpp"

#include "ir/graph/print.hpp"
#include "passes/common_subexpressions.hpp"
#include "passes/diagonal_writes.hpp"
#include "passes/joined_scatters.hpp"
#include "passes/loops/align_axes.hpp"
#include "passes/loops/bodies.hpp"
#include "passes/loops/components.hpp"
#include "passes/loops/invariants.hpp"
#include "passes/loops/observations.hpp"
#include "passes/loops/split_loops.hpp"
#include "passes/loops/windows.hpp"
#include "passes/masked_remainders.hpp"
#include "passes/paired_gathers.hpp"
#include "passes/short_axes.hpp"
#include "passes/stencil/straight_code.hpp"

#include <fmt/core.h>

#include <utility>

namespace lockstep::compiler {
namespace {

struct pass {
  std::string_view name;
  pass_function* run;
};

bool run_pipeline_in_bodies(computation& work, const pass_context& context);

// Each of the loop passes takes only the loops that are still replayed, so the cheapest remedy comes first.
constexpr pass pipeline[] = {
    {"split-into-kernels", split_into_kernels},
    {"split-components", split_components},  // copies the state before the loop and after it
    {"copy-out-windows", copy_out_windows},
    {"split-into-stencils", split_into_stencils},
    {"align-axes", align_axes},
    {"split-observations", split_observations},
    {"split-replayed-components", split_replayed_components},
    {"hoist-invariants", hoist_invariants},
    {"optimise-bodies", run_pipeline_in_bodies},  // of the loops that are replayed after all
    {"split-short-axes", split_short_axes},
    {"inline-diagonal-writes", inline_diagonal_writes},  // a sum over a short axis is elementwise by now
    {"mask-remainders", mask_remainders},
    {"common-subexpressions", merge_common_subexpressions},
    {"join-scatters", join_scatters},
    {"pair-gathers", pair_gathers},
    {"tile-straight-code", tile_straight_code},
};

bool run_pipeline(computation& work, const pass_context& context) {
  bool changed = false;
  for (const pass& each : pipeline) changed = each.run(work, context) || changed;
  return changed;
}

bool run_pipeline_in_bodies(computation& work, const pass_context& context) {
  return optimise_bodies(work, context, run_pipeline);
}

}  // namespace

void optimise(computation& work, pass_context context, std::string* dump) {
  std::vector<std::string> remarks;
  if (dump != nullptr) {
    context.remarks = &remarks;
    *dump += "lockstep: after roll-loops\n" + to_string(work.graph);
  }
  for (const pass& each : pipeline) {
    const bool changed = each.run(work, context);
    if (dump == nullptr) continue;
    for (const std::string& remark : std::exchange(remarks, {}))
      *dump += fmt::format("lockstep: {}: {}\n", each.name, remark);
    if (changed) *dump += fmt::format("lockstep: after {}\n{}", each.name, to_string(work.graph));
  }
}

}  // namespace lockstep::compiler
