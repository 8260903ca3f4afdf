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

loop_site::loop_site(computation& work, int id, const pass_context& context, ir::graph& into,
                     std::span<const operand> operands)
    : work_(work), loop_(work.graph.loop_of(id)), id_(id), context_(context), into_(into), iterations_(operands[0]) {
  for (const operand& each : loop_.arrays_among(operands))
    (std::ssize(state_) < loop_.state ? state_ : invariants_).push_back(each);
  for (const operand& each : loop_.scalars_among(operands)) scalars_.push_back(each);
}

std::vector<std::span<const ir::word>> loop_site::rows_of(const ir::loop& loop,
                                                          std::span<const operand> scalars) const {
  std::vector<std::span<const ir::word>> rows(scalars.size());
  for (std::size_t k = 0; k < rows.size(); ++k)
    if (loop.scalars[k].is_tabled) rows[k] = std::span{work_.table}.subspan(value_of(scalars[k]), iterations());
  return rows;
}

std::optional<loop_division> loop_site::divide(const rewritten_loop& whole, bool stencils_will_do) {
  loop_division made{{}, whole.starts};
  const std::vector<std::span<const ir::word>> rows = rows_of(loop_, scalars_);
  for (std::vector<int>& variables : independent_sets(whole.loop)) {
    ir::loop part = loop_of(whole.loop, variables);
    const loop_verdict verdict = loop_space(part, rows);
    part.space = verdict.space;
    obstacle_ = verdict.obstacle;
    if (part.is_replayed() && !stencils_will_do) return std::nullopt;
    if (part.is_replayed()) part.logs = find_logs(part, rows);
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

std::vector<operand> loop_site::arrays() const {
  std::vector<operand> all = state_;
  all.insert(all.end(), invariants_.begin(), invariants_.end());
  return all;
}

bool loop_site::is_fixed() const {
  return !work_.varies(iterations_.id) &&
         std::ranges::none_of(scalars_, [&](const operand& each) { return work_.varies(each.id); });
}

operand loop_site::constant(dtype type, std::int64_t number) {
  work_.scalars.push_back(ir::word_as(type, number));
  return {source::scalar, type, static_cast<int>(work_.scalars.size()) - 1};
}

operand loop_site::constant_in(loop_draft& draft, dtype type, std::int64_t number) {
  draft.scalars.push_back(constant(type, number));
  draft.loop.scalars.emplace_back();
  return {source::scalar, type, static_cast<int>(draft.scalars.size()) - 1};
}

int loop_site::add_row(loop_draft& draft, std::span<const ir::word> values) {
  const int id = constant_in(draft, int32, std::ssize(work_.table)).id;
  draft.loop.scalars[id].is_tabled = true;
  work_.table.insert(work_.table.end(), values.begin(), values.end());
  return id;
}

std::shared_ptr<const ir::loop> loop_site::seal(loop_draft draft) const {
  ir::loop& loop = draft.loop;
  const std::vector<std::span<const ir::word>> rows = rows_of(loop, draft.scalars);
  loop.space = loop.logs.empty() ? loop_space(loop, rows).space : nullptr;
  if (loop.is_replayed())
    for (const int log : find_logs(loop, rows))
      if (std::ranges::count(loop.logs, log) == 0) loop.logs.push_back(log);
  std::ranges::sort(loop.logs);
  return ir::seal(std::move(loop));
}

std::vector<operand> loop_site::append(const std::shared_ptr<const ir::loop>& loop, std::span<const operand> arrays,
                                       std::span<const operand> scalars, int first, int count) {
  std::vector<operand> operands{constant(int32, count)};
  operands.insert(operands.end(), arrays.begin(), arrays.end());
  for (std::size_t k = 0; k < loop->scalars.size(); ++k) {
    const bool moves_on = loop->scalars[k].is_tabled && first > 0;
    operands.push_back(moves_on ? constant(int32, static_cast<std::int64_t>(value_of(scalars[k])) + first)
                                : scalars[k]);
  }
  const int first_result = into_.append_loop(loop, operands, 0);
  std::vector<operand> state;
  for (int k = 0; k < loop->state; ++k) state.push_back(into_.whole(source::node, first_result + k));
  return state;
}

std::optional<operand> through(const ir::view& view, operand each) {
  if (each.from == source::scalar) return each;
  const std::optional<ir::view> composed = ir::compose(view, {each.view.layout, each.view.offset});
  if (!composed) return std::nullopt;
  each.view = {composed->layout, composed->offset, each.view.moved_by};
  return each;
}

std::vector<bool> find_changes(const ir::loop& loop) {
  const ir::graph& body = loop.body;
  std::vector<bool> changes(body.place_count());
  std::fill_n(changes.begin(), loop.state, true);
  const auto is_changing = [&](const operand& each) { return each.is_array() && changes[body.place_of(each)]; };
  for (int id = 0; id < body.size(); ++id)
    changes[body.place_of(id)] = std::ranges::any_of(body.operands_of(id), is_changing);
  return changes;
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
