#include "exec/describe.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <map>

namespace lockstep::compiler {
namespace {

using tally = std::map<std::string_view, int>;

void count_inlined(const ir::graph& graph, const fusion& fused, int id, std::vector<bool>& seen, tally& into) {
  ++into[ir::info(graph.nodes[id].code).name];
  for (const ir::operand& each : graph.operands_of(id))
    if (each.from == ir::source::node && fused.group_of[each.id] < 0 && !seen[each.id]) {
      seen[each.id] = true;
      count_inlined(graph, fused, each.id, seen, into);
    }
}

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
  const std::string body = fmt::format("{} variables, {} changing scalars; {}", loop.state,
                                       std::count(loop.tabled.begin(), loop.tabled.end(), true), to_string(counts));
  if (loop.space != nullptr)
    return fmt::format("{} in one kernel over {}: {}", loop.conditional ? "while loop" : "loop",
                       to_string(loop.space->shape), body);
  if (loop.result_count() > loop.state) return fmt::format("one iteration whose temporaries are kept: {}", body);
  const std::shared_ptr<const plan> pass = plans.pass_for(loop);
  if (pass->depth > 0) return fmt::format("stencil loop {}: {}", pass->remark, body);
  return fmt::format("loop replayed iteration by iteration, because {}: {}", pass->remark, body);
}

}  // namespace

void describe(const ir::graph& graph, const fusion& fused, planner& plans) {
  std::string text =
      fmt::format("lockstep: plan with {} inputs and {} outputs\n", graph.inputs.size(), graph.outputs.size());
  for (const group& each : fused.groups) {
    if (graph.nodes[each.members[0]].code == ir::op::loop) {
      text += fmt::format("  {}\n", describe_loop(graph.loop_of(each.members[0]), plans));
      continue;
    }
    if (graph.nodes[each.members[0]].code == ir::op::routine) {
      text += fmt::format("  {}\n", name_of(graph.routine_of(each.members[0])));
      continue;
    }
    tally counts;
    std::vector<bool> seen(graph.size());
    for (const int id : each.members) count_inlined(graph, fused, id, seen, counts);
    text +=
        fmt::format("  kernel over {}, {} stored: {}\n", to_string(each.space->shape),
                    std::ranges::count_if(each.members, [&](int id) { return fused.stored[id]; }), to_string(counts));
  }
  std::fputs(text.c_str(), stderr);
}

}  // namespace lockstep::compiler
