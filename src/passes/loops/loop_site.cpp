#include "passes/loops/loop_site.hpp"

#include "ir/graph/rewriter.hpp"
#include "passes/loops/loop_space.hpp"
#include "passes/loops/probes.hpp"

#include <algorithm>
#include <utility>

namespace lockstep::compiler {

using ir::op;
using ir::operand;
using ir::source;

namespace {

/// False if the loop's rows of the table differ between the iterations of a loop around it.
bool has_known_rows(const computation& work, int id) {
  const auto varies = [&](const operand& each) { return each.from == source::scalar && work.varies(each.id); };
  return std::ranges::none_of(work.graph.loop_of(id).scalars, &ir::loop_scalar::is_tabled) ||
         std::ranges::none_of(work.graph.operands_of(id), varies);
}

}  // namespace

loop_site::loop_site(const computation& work, int id, const pass_context& context, ir::graph& into,
                     std::span<const operand> operands)
    : loop_(work.graph.loop_of(id)), id_(id), context_(context), into_(into), iterations_(operands[0]) {
  for (const operand& each : loop_.arrays_among(operands))
    (std::ssize(state_) < loop_.state ? state_ : invariants_).push_back(each);
  for (const operand& each : loop_.scalars_among(operands)) {
    std::span<const ir::word>& row = rows_.emplace_back();
    if (loop_.scalars[scalars_.size()].is_tabled)
      row = std::span{work.table}.subspan(work.scalars[each.id], work.scalars[iterations_.id]);
    scalars_.push_back(each);
  }
}

std::optional<loop_division> loop_site::divide(const rewritten_loop& whole, bool stencils_will_do) {
  loop_division made{{}, whole.starts};
  for (std::vector<int>& variables : independent_sets(whole.loop)) {
    ir::loop part = loop_of(whole.loop, variables);
    const loop_verdict verdict = loop_space(part, rows_);
    part.space = verdict.space;
    obstacle_ = verdict.obstacle;
    if (part.is_replayed() && !stencils_will_do) return std::nullopt;
    if (part.is_replayed()) part.logs = find_logs(part, rows_);
    std::shared_ptr<const ir::loop> sealed = ir::seal(std::move(part));
    if (sealed->is_replayed()) obstacle_ = context_.stencil_obstacle(*sealed);
    if (!obstacle_.empty()) return std::nullopt;
    made.pieces.push_back({std::move(variables), std::move(sealed)});
  }
  return made;
}

std::optional<loop_division> loop_site::into_kernels(const ir::loop& whole) {
  const std::optional<rewritten_loop> with_probes = duplicate_probes(whole);
  return divide(with_probes ? *with_probes : rewritten_loop{whole, whole_state(whole)}, false);
}

std::optional<loop_division> loop_site::into_stencils(const ir::loop& whole) {
  return divide({whole, whole_state(whole)}, true);
}

operand loop_site::densely(const operand& part) {
  if (part.view.is_whole(into_.value_of(part).shape)) return part;
  return into_.compute(op::cast, {part.type, part.view.layout->dense}, {&part, 1});
}

std::vector<operand> loop_site::copies_of(std::span<const state_part> parts, std::span<const operand> arrays) {
  std::vector<operand> copies;
  for (const state_part& each : parts) {
    operand part = arrays[each.state];
    const bool is_all = std::exchange(part.view, each.view) == each.view;
    copies.push_back(is_all ? part : densely(part));
  }
  return copies;
}

void loop_site::take_state(std::span<const state_part> parts) { state_ = copies_of(parts, state_); }
void loop_site::take_invariants(std::span<const state_part> parts) { invariants_ = copies_of(parts, invariants_); }

std::vector<operand> loop_site::append(const loop_division& division) {
  take_state(division.starts);
  std::vector<operand> results(state_.size());
  for (const loop_division::piece& each : division.pieces) {
    std::vector<operand> operands{iterations_};
    for (const int k : each.variables) operands.push_back(state_[k]);
    operands.insert(operands.end(), invariants_.begin(), invariants_.end());
    operands.insert(operands.end(), scalars_.begin(), scalars_.end());
    int next = into_.append_loop(each.loop, operands, 0);
    for (const int k : each.variables) results[k] = into_.whole(source::node, next++);
  }
  return results;
}

std::vector<operand> loop_site::joined(std::span<const state_part> parts, std::span<const operand> values) {
  std::vector<operand> state(loop_.state);
  for (std::size_t k = 0; k < parts.size(); ++k) {
    const ir::value_type whole = loop_.body.inputs[parts[k].state];
    operand& version = state[parts[k].state];
    if (parts[k].view.is_whole(whole.shape)) {
      version = values[k];
      continue;
    }
    // Any number will do for an array of which every element is written.
    if (!version.is_array()) version = into_.compute(op::cast, whole, {&iterations_, 1});
    version.view = parts[k].view;
    version = into_.compute(op::write, whole, std::array{version, values[k]});
  }
  return state;
}

bool replace_loops(computation& work, const pass_context& context, std::vector<operand> (*replace)(loop_site&)) {
  const auto is_candidate = [](const std::shared_ptr<const ir::loop>& loop) {
    return loop->is_replayed() && loop->result_count() == loop->state;
  };
  const ir::graph& graph = work.graph;
  if (std::ranges::none_of(graph.loops, is_candidate)) return false;

  bool changed = false;
  ir::graph made = graph.with_inputs_only();
  ir::rewriter rewrite{graph, made};
  for (int id = 0; id < graph.size(); ++id) {
    std::vector<operand> results;
    if (graph.nodes[id].code == op::loop && is_candidate(graph.loops[graph.nodes[id].index]) &&
        has_known_rows(work, id)) {
      loop_site site{work, id, context, made, rewrite.operands_of(id)};
      results = replace(site);
    }
    if (results.empty()) {
      rewrite.copy(id);
      continue;
    }
    for (const ir::node& result : graph.results_of(id)) rewrite.replace(graph.place_of(++id), results[result.index]);
    changed = true;
  }
  rewrite.add_outputs(graph.outputs);
  if (changed) work.graph = std::move(made);
  return changed;
}

}  // namespace lockstep::compiler
