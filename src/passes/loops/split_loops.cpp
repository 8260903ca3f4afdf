#include "passes/loops/split_loops.hpp"

#include "passes/loops/loop_site.hpp"

namespace lockstep::compiler {
namespace {

std::vector<ir::operand> replace_by(loop_site& site, const std::optional<loop_division>& division) {
  if (division) return site.append(*division);
  site.decline(site.obstacle());
  return {};
}

}  // namespace

bool split_into_kernels(computation& work, const pass_context& context) {
  return replace_loops(work, context, [](loop_site& site) { return replace_by(site, site.into_kernels(site.loop())); });
}

bool split_into_stencils(computation& work, const pass_context& context) {
  return replace_loops(work, context, [](loop_site& site) -> std::vector<ir::operand> {
    if (site.is_stencil()) return {};
    if (independent_sets(site.loop()).size() > 1) return replace_by(site, site.into_stencils(site.loop()));
    site.decline("its variables all depend on each other");
    return {};
  });
}

}  // namespace lockstep::compiler
