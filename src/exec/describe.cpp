#include "exec/describe.hpp"

#include "ir/graph/source_lines.hpp"
#include "passes/fuse.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

namespace lockstep::compiler {
namespace {

using tally = std::map<std::string_view, int>;

std::string to_string(const tally& counts) {
  std::vector<std::string> parts;
  for (const auto& [name, count] : counts)
    parts.push_back(count == 1 ? std::string{name} : fmt::format("{} {}", count, name));
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::string describe_loop(const ir::loop& loop, planner& plans) {
  tally counts;
  for (const ir::node& each : loop.body.nodes)
    if (each.code != ir::op::result) ++counts[ir::info(each.code).name];
  const std::string body =
      fmt::format("{} variables, {} changing scalars; {}", loop.state,
                  std::ranges::count_if(loop.scalars, &ir::loop_scalar::changes), to_string(counts));
  if (loop.space != nullptr)
    return fmt::format("{} in one kernel over {}: {}", loop.conditional ? "while loop" : "loop",
                       to_string(loop.space->shape), body);
  if (loop.state == 0 && plans.stencil_plan_for(loop)->is_temporal_block())
    return fmt::format("straight code {}: {}", plans.stencil_plan_for(loop)->remark, to_string(counts));
  if (loop.result_count() > loop.state) return fmt::format("one iteration whose temporaries are kept: {}", body);
  const std::shared_ptr<const plan> block = plans.stencil_plan_for(loop);
  if (block->is_temporal_block()) return fmt::format("stencil loop {}: {}", block->remark, body);
  return fmt::format("loop replayed iteration by iteration, because {}: {}", why_replayed(loop, plans), body);
}

}  // namespace

std::string at_line(const ir::graph& graph, int id) {
  const std::string line = ir::source_line_of(graph, id);
  return line.empty() ? line : " at " + line;
}

std::string why_replayed(const ir::loop& loop, planner& plans) {
  if (loop.result_count() > loop.state) return "the program keeps its temporaries";
  return plans.stencil_plan_for(loop)->remark;
}

std::string describe(const ir::graph& graph, planner& plans) {
  const std::shared_ptr<const plan> steps = plans.plan_for(graph);
  const fusion& fused = *steps->fused;
  std::string text =
      fmt::format("lockstep: plan with {} inputs and {} outputs\n", graph.inputs.size(), graph.outputs.size());
  for (const group& each : fused.groups) {
    const std::string line = at_line(graph, each.members[0]);
    if (graph.nodes[each.members[0]].code == ir::op::loop) {
      text += fmt::format("  {}{}\n", describe_loop(graph.loop_of(each.members[0]), plans), line);
      continue;
    }
    if (graph.nodes[each.members[0]].code == ir::op::routine) {
      text += fmt::format("  {}{}\n", name_of(graph.routine_of(each.members[0])), line);
      continue;
    }
    tally counts;
    for (const int id : std::set(each.computed.begin(), each.computed.end()))
      ++counts[ir::info(graph.nodes[id].code).name];
    text += fmt::format("  {} over {}, {} stored: {}{}\n", each.is_later_stage ? "  then a stage" : "kernel",
                        to_string(each.space->shape),
                        std::ranges::count_if(each.members, [&](int id) { return fused.stored[id]; }),
                        to_string(counts), line);
    if (!each.reason.empty() && !each.is_later_stage)
      text += fmt::format("    apart from the kernels before it, because {}\n", each.reason);
  }
  std::set<std::string_view> described;
  for (const std::shared_ptr<const ir::loop>& each : graph.loops)
    if (each->is_replayed() && !plans.stencil_plan_for(*each)->is_temporal_block() &&
        described.insert(each->key).second)
      text += describe(each->body, plans);
  return text;
}

}  // namespace lockstep::compiler
