#include "passes/loops/split_loops.hpp"

#include "passes/loops/align_axes.hpp"
#include "passes/loops/components.hpp"
#include "passes/loops/loop_space.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace lockstep::compiler {
namespace {

using ir::op;
using ir::operand;
using ir::source;

/// Gives each small part of a changing array that the body reads a state and nodes of its own.
class part_copier {
public:
  explicit part_copier(const ir::loop& loop) : loop_(loop), body_(loop.body), patched_(patched_state(loop)) {}

  /// Nothing if there is no such part, or if one depends on more than a few other elements. The variables that it adds
  /// come after the loop's own.
  std::optional<ir::loop> run(std::vector<state_part>& added) {
    for (int id = 0; id < body_.size(); ++id) {
      if (!is_elementwise(body_.nodes[id].code) && patched_[body_.inputs.size() + id] < 0) return std::nullopt;
      for (const operand& each : body_.operands_of(id))
        if (is_small_part(each)) want(each);
    }
    // NOLINTNEXTLINE(modernize-loop-convert): the list grows
    for (std::size_t k = 0; k < parts_.size(); ++k)
      if (parts_.size() > 4 * patched_.size() || !want_sources(parts_[k].of)) return std::nullopt;
    if (parts_.empty()) return std::nullopt;

    ir::loop made = loop_;
    ir::graph& body = made.body = {};
    body.inputs.assign(body_.inputs.begin(), body_.inputs.begin() + loop_.state);
    for (part& each : parts_) {
      if (each.of.from != source::input) continue;
      added.push_back({each.of.id, each.of.view});
      each.copy = body.whole(source::input, body.add_input({each.of.type, each.of.view.layout->dense}));
    }
    made.state = static_cast<int>(body.inputs.size());
    body.inputs.insert(body.inputs.end(), body_.inputs.begin() + loop_.state, body_.inputs.end());
    new_inputs_ = made.state - loop_.state;

    for (int id = 0; id < body_.size(); ++id) append(body, id);
    for (const operand& each : body_.outputs) body.outputs.push_back(renamed(each));
    for (const state_part& each : added) body.outputs.push_back(copy_of(next_value(each.state, each.view)));

    // All of a check is made, whatever part of it is read.
    const std::vector<bool> needed = body.needed_for(body.outputs, body.size());
    for (const int id : nodes_)
      if (body.nodes[id].code == op::check && !needed[id]) return added.clear(), std::nullopt;
    return made;
  }

private:
  struct part {
    operand of, copy;
  };

  [[nodiscard]] bool changes(const operand& each) const {
    return each.is_array() && (each.from == source::node || each.id < loop_.state);
  }

  [[nodiscard]] bool is_small_part(const operand& each) const {
    return changes(each) && patched_[place_of(body_, each)] < 0 && !each.view.moves() &&
           8 * each.view.layout->size <= body_.value_of(each).shape->size;
  }

  [[nodiscard]] auto find(const operand& each) const {
    return std::ranges::find_if(parts_, [&](const part& known) {
      return known.of.from == each.from && known.of.id == each.id && known.of.view == each.view;
    });
  }

  void want(const operand& each) {
    if (find(each) == parts_.end()) parts_.push_back({each, {}});
  }

  [[nodiscard]] operand copy_of(const operand& each) const { return find(each)->copy; }

  [[nodiscard]] operand next_value(int state, const ir::view& view) const {
    operand next = body_.outputs[state];
    next.view = view;
    return next;
  }

  [[nodiscard]] static std::optional<operand> within(const ir::view& view, operand each) {
    if (each.from == source::scalar) return each;
    const std::optional<ir::view> composed = ir::compose(view, {each.view.layout, each.view.offset});
    if (!composed) return std::nullopt;
    each.view = {composed->layout, composed->offset, each.view.shift};
    return each;
  }

  bool want_sources(const operand of) {
    if (patched_[place_of(body_, of)] >= 0 || of.view.moves()) return false;
    if (of.from == source::input) return want(next_value(of.id, of.view)), true;
    const ir::op code = body_.nodes[of.id].code;
    if (!is_elementwise(code) || (code == op::gather && changes(body_.operands_of(of.id)[0]))) return false;
    for (const operand& each : body_.operands_of(of.id)) {
      const std::optional<operand> needed = within(of.view, each);
      if (!needed) return false;
      if (changes(each)) want(*needed);
    }
    return true;
  }

  [[nodiscard]] operand renamed(operand each) const {
    if (each.from == source::node) each.id = nodes_[each.id];
    if (each.from == source::input && each.id >= loop_.state) each.id += new_inputs_;
    return each;
  }

  void append(ir::graph& body, int id) {
    std::vector<operand> operands;
    for (part& wanted : parts_) {
      if (wanted.of.from != source::node || wanted.of.id != id) continue;
      operands.clear();
      for (const operand& each : body_.operands_of(id)) {
        const operand needed = *within(wanted.of.view, each);
        operands.push_back(changes(each) ? copy_of(needed) : renamed(needed));
      }
      ir::node smaller = body_.nodes[id];
      smaller.shape = wanted.of.view.layout->dense;
      wanted.copy = body.whole(source::node, body.append(smaller, operands));
    }
    operands.clear();
    for (const operand& each : body_.operands_of(id)) {
      const bool is_table = body_.nodes[id].code == op::gather && operands.empty();
      operands.push_back(is_small_part(each) && !is_table ? copy_of(each) : renamed(each));
    }
    nodes_.push_back(body.append(body_, id, operands));
  }

  const ir::loop& loop_;
  const ir::graph& body_;
  std::vector<int> patched_, nodes_;
  std::vector<part> parts_;
  int new_inputs_ = 0;
};

/// The state variables, in sets that have no changing value in common.
std::vector<std::vector<int>> independent_sets(const ir::loop& loop) {
  const ir::graph& body = loop.body;
  std::vector<int> leader(loop.state), owner(body.inputs.size() + body.size(), -1);
  std::iota(leader.begin(), leader.end(), 0);
  std::ranges::copy(leader, owner.begin());
  const auto join = [&](int& set, const operand& each) {
    const int other = each.is_array() ? owner[place_of(body, each)] : -1;
    if (set < 0) set = other;
    if (other >= 0) std::ranges::replace(leader, int{leader[other]}, int{leader[set]});
  };
  for (int id = 0; id < body.size(); ++id)
    for (const operand& each : body.operands_of(id)) join(owner[body.inputs.size() + id], each);
  for (int k = 0; k < loop.state; ++k) join(owner[k], body.outputs[k]);

  std::vector<std::vector<int>> sets(loop.state);
  for (int k = 0; k < loop.state; ++k) sets[leader[k]].push_back(k);
  std::erase(sets, std::vector<int>{});
  return sets;
}

/// The loop of these variables alone. It keeps all scalars and invariants.
ir::loop loop_of(const ir::loop& whole, const std::vector<int>& variables) {
  const ir::graph& from = whole.body;
  ir::loop made{{}, static_cast<int>(variables.size()), false, whole.tabled, nullptr, {}, whole.stands_alone, {}};
  std::vector<int> numbers(from.inputs.size() + from.size());
  std::vector<operand> outputs, operands;
  for (const int k : variables) {
    numbers[k] = made.body.add_input(from.inputs[k]);
    outputs.push_back(from.outputs[k]);
  }
  for (std::size_t k = whole.state; k < from.inputs.size(); ++k) numbers[k] = made.body.add_input(from.inputs[k]);
  const auto renamed = [&](operand each) {
    if (each.is_array()) each.id = numbers[place_of(from, each)];
    return each;
  };
  const std::vector<bool> needed = from.needed_for(outputs, from.size());
  for (int id = 0; id < from.size(); ++id) {
    if (!needed[id]) continue;
    operands.clear();
    std::ranges::transform(from.operands_of(id), std::back_inserter(operands), renamed);
    numbers[from.inputs.size() + id] = made.body.append(from, id, operands);
  }
  std::ranges::transform(outputs, std::back_inserter(made.body.outputs), renamed);
  return made;
}

struct piece {
  std::vector<int> variables;
  std::shared_ptr<const ir::loop> loop;
};

/// Loops that do the work of one, and where the variables start that only they have.
struct division {
  std::vector<piece> pieces;
  std::vector<state_part> added{};
};

/// Appends to a graph, in place of one loop, others that are faster.
class loop_replacer {
public:
  loop_replacer(ir::graph& into, const rolled& work, int id, std::span<const operand> operands, planner& plans)
      : into_(into),
        loop_(work.graph.loop_of(id)),
        iterations_(operands[0]),
        starts_(operands.subspan(1, loop_.state)),
        others_(operands.begin() + 1 + loop_.state, operands.end()),
        plans_(plans) {
    for (const operand& each : loop_.scalars_among(operands))
      rows_.push_back(loop_.tabled[rows_.size()]
                          ? std::span{work.table}.subspan(work.scalars[each.id], work.scalars[iterations_.id])
                          : std::span<const ir::word>{});
  }

  /// The node of each result. Nothing, and nothing is appended, if the loop is best as it is.
  std::vector<int> run() {
    if (const division found = into_kernels(loop_); !found.pieces.empty()) return append(found, starts_);
    for (const std::int64_t count : component_counts(loop_)) {
      if (count > 9 && is_stencil(loop_)) return {};  // a thin grid
      const std::optional<loop_of_parts> split = split_components(loop_, count);
      if (!split) continue;
      division found = into_kernels(split->loop);
      if (found.pieces.empty()) found = {pieces_of(split->loop, true)};
      if (!found.pieces.empty()) return joined(split->parts, append(found, copied(split->parts, starts_)));
    }
    if (is_stencil(loop_)) return {};
    if (independent_sets(loop_).size() > 1)
      if (const division found{pieces_of(loop_, true)}; !found.pieces.empty()) return append(found, starts_);
    return in_one_order();
  }

private:
  /// Arrays that lie in another order than the rest are transposed before the loop, and back after it.
  std::vector<int> in_one_order() {
    const std::optional<aligned_loop> aligned = align_axes(loop_);
    if (!aligned) return {};
    division found = into_kernels(aligned->loop);
    if (found.pieces.empty()) found = {pieces_of(aligned->loop, true)};
    if (found.pieces.empty()) return {};

    std::vector<state_part> variables, invariants;
    for (int k = 0; k < std::ssize(aligned->inputs); ++k) {
      std::vector<state_part>& list = k < loop_.state ? variables : invariants;
      list.push_back({static_cast<int>(list.size()), aligned->inputs[k]});
    }
    std::ranges::copy(copied(invariants, others_), others_.begin());
    std::vector<int> results = append(found, copied(variables, starts_));
    results.resize(loop_.state);
    for (int k = 0; k < loop_.state; ++k) {
      operand result = into_.whole(source::node, results[k]);
      if (result.view == aligned->results[k]) continue;
      result.view = aligned->results[k];
      results[k] = append(op::cast, result, loop_.body.inputs[k].shape, {&result, 1}).id;
    }
    return results;
  }

  [[nodiscard]] bool is_stencil(const ir::loop& loop) const { return plans_.pass_for(loop)->depth > 0; }

  /// Nothing, unless each piece fits one kernel or, if that will do, is a stencil.
  [[nodiscard]] std::vector<piece> pieces_of(const ir::loop& loop, bool stencils) const {
    std::vector<piece> pieces;
    for (std::vector<int>& variables : independent_sets(loop)) {
      ir::loop part = loop_of(loop, variables);
      part.space = loop_space(part, rows_).space;
      if (part.space == nullptr && !stencils) return {};
      if (part.space == nullptr) part.logs = find_logs(part, rows_);
      const ir::loop& sealed = *pieces.emplace_back(piece{std::move(variables), ir::seal(std::move(part))}).loop;
      if (sealed.space == nullptr && !is_stencil(sealed)) return {};
    }
    return pieces;
  }

  [[nodiscard]] division into_kernels(const ir::loop& loop) const {
    division made;
    const std::optional<ir::loop> with_copies = part_copier{loop}.run(made.added);
    made.pieces = pieces_of(with_copies ? *with_copies : loop, false);
    return made;
  }

  operand append(op code, const operand& like, const ir::layout* shape, std::span<const operand> operands) {
    return into_.whole(source::node, into_.append({code, like.type, 0, shape}, operands));
  }

  std::vector<operand> copied(std::span<const state_part> parts, std::span<const operand> state) {
    std::vector<operand> copies;
    for (const state_part& each : parts) {
      operand part = state[each.state];
      const bool is_all = std::exchange(part.view, each.view) == each.view;
      copies.push_back(is_all ? part : append(op::cast, part, part.view.layout->dense, {&part, 1}));
    }
    return copies;
  }

  /// The state of the original loop, from the nodes that hold its parts.
  std::vector<int> joined(std::span<const state_part> parts, const std::vector<int>& nodes) {
    std::vector<int> results(loop_.state, -1);
    for (std::size_t k = 0; k < parts.size(); ++k) {
      const operand part = into_.whole(source::node, nodes[k]);
      const ir::layout* const shape = loop_.body.inputs[parts[k].state].shape;
      int& result = results[parts[k].state];
      if (parts[k].view.is_whole(shape)) {
        result = part.id;
        continue;
      }
      // Any number will do for an array of which every element is written.
      operand target =
          result < 0 ? append(op::cast, part, shape, {&iterations_, 1}) : into_.whole(source::node, result);
      target.view = parts[k].view;
      result = append(op::write, part, shape, std::array{target, part}).id;
    }
    return results;
  }

  std::vector<int> append(const division& found, std::span<const operand> state) {
    std::vector<operand> starts{state.begin(), state.end()};
    std::ranges::copy(copied(found.added, state), std::back_inserter(starts));
    std::vector<int> results(starts.size());
    for (const piece& each : found.pieces) {
      std::vector<operand> own{iterations_};
      for (const int k : each.variables) own.push_back(starts[k]);
      own.insert(own.end(), others_.begin(), others_.end());
      int next = into_.append_loop(each.loop, own, 0);
      for (const int k : each.variables) results[k] = next++;
    }
    return results;
  }

  ir::graph& into_;
  const ir::loop& loop_;
  operand iterations_;
  std::span<const operand> starts_;
  std::vector<operand> others_;  ///< the invariants, then the scalars
  planner& plans_;
  std::vector<std::span<const ir::word>> rows_;
};

bool may_split(const ir::loop& loop) { return loop.space == nullptr && loop.result_count() == loop.state; }

}  // namespace

rolled split_loops(rolled work, planner& plans) {
  const ir::graph& graph = work.graph;
  if (std::ranges::none_of(graph.loops, [](const auto& loop) { return may_split(*loop); })) return work;
  ir::graph made;
  made.inputs = graph.inputs;
  std::vector<int> nodes, results;
  std::vector<operand> operands;
  const auto renamed = [&](operand each) {
    if (each.from == source::node) each.id = nodes[each.id];
    return each;
  };
  for (int id = 0; id < graph.size(); ++id) {
    const ir::node& node = graph.nodes[id];
    if (node.code == op::result && !results.empty()) {
      nodes.push_back(results[node.detail]);
      continue;
    }
    operands.clear();
    std::ranges::transform(graph.operands_of(id), std::back_inserter(operands), renamed);
    results = node.code == op::loop && may_split(graph.loop_of(id))
                  ? loop_replacer{made, work, id, operands, plans}.run()
                  : std::vector<int>{};
    nodes.push_back(results.empty() ? made.append(graph, id, operands) : -1);
  }
  std::ranges::transform(graph.outputs, std::back_inserter(made.outputs), renamed);
  work.graph = std::move(made);
  return work;
}

}  // namespace lockstep::compiler
