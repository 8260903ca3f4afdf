// Writes a loop whose iterations all run inside one kernel.
#include "codegen/lower.hpp"

#include "codegen/sliding_window.hpp"
#include "ir/graph/expansion.hpp"
#include "passes/loops/loop_space.hpp"

#include <algorithm>
#include <utility>

namespace lockstep::compiler {
namespace {

using ir::element;
using ir::op;
using ir::operand;
using ir::source;
using ir::value;

/// A GPU has few threads for a recurrence, and its compiler moves no load past a store. So the loads of several
/// iterations start together, as far as registers and the time to compile allow.
struct lookahead_tuning {
  int most_iterations = 8, most_loads = 48, most_cost = 1024;
};
constexpr lookahead_tuning tuning;

template <class Visitor>
void for_each_part(element& each, Visitor visit) {
  visit(each.re);
  if (each.is_complex()) visit(each.im);
}

/// A value of a loop's body: in registers, or in memory with some of its slices in registers.
struct binding {
  dtype type = bool_;
  int slot = -1;
  element content;
  std::vector<std::pair<ir::view, element>> slices;

  template <class Visitor>
  void for_each_register(Visitor visit) {
    if (slot < 0) for_each_part(content, visit);
    for (auto& [view, slice] : slices) for_each_part(slice, visit);
  }
};

template <class Visitor>
void for_each_register(std::span<binding> state, std::span<element> carried, Visitor visit) {
  for (binding& each : state) each.for_each_register(visit);
  for (element& each : carried) for_each_part(each, visit);
}

std::vector<value> registers_of(std::span<binding> state, std::span<element> carried) {
  std::vector<value> registers;
  for_each_register(state, carried, [&](value part) { registers.push_back(part); });
  return registers;
}

}  // namespace

class lowering::loop_writer {
public:
  /// `scalars` has each scalar of the body, or the start of its row.
  loop_writer(lowering& owner, const ir::loop& loop, std::vector<binding> inputs, std::vector<value> scalars)
      : owner_(owner),
        writer_(owner.writer_),
        loop_(loop),
        body_(loop.body),
        values_(std::move(inputs)),
        scalars_(std::move(scalars)),
        needed_(body_.needed_for(body_.outputs, body_.size())),
        window_(writer_, [this](int id, int copy) { return affine_offset(id, copy); }) {
    values_.resize(values_.size() + body_.size());
  }

  /// Returns the final state.
  std::vector<binding> run(value iterations, bool loads_ahead = false) && {
    declare_slices();
    first_of_group_ = ir::constant(int32, 0);
    window_.start();
    if (const int copies = loads_ahead ? iterations_in_flight() : 1; copies > 1) {
      const value groups = iterations / copies;
      write_loop({}, groups, copies);
      write_loop(groups * copies, iterations - groups * copies, 1);
    } else {
      write_loop({}, loop_.conditional ? value{} : iterations, 1);
    }
    return {state().begin(), state().end()};
  }

private:
  std::span<binding> state() { return std::span{values_}.first(loop_.state); }

  /// `groups` times `copies` iterations, from number `first` if that is given.
  void write_loop(value first, value groups, int copies) {
    std::vector<value> variables = registers_of(state(), window_.carried());
    first_of_group_ = ir::builder::current().open_loop(groups, variables);
    if (copies > 1) first_of_group_ = first_of_group_ * copies;
    if (first.id >= 0) first_of_group_ = first_of_group_ + first;
    const auto take_variables = [&] {
      auto variable = variables.begin();
      for_each_register(state(), window_.carried(), [&](value& part) { part = *variable++; });
    };
    take_variables();
    window_.begin_group(copies);
    for (copy_ = 0; copy_ < copies; ++copy_) write_iteration();
    std::vector<element> carried = window_.end_group(copies);
    ir::builder::current().close_loop(registers_of(state(), carried));
    take_variables();
  }

  void write_iteration() {
    std::vector<bool> done(body_.size());
    if (loop_.conditional) {
      done = body_.needed_for(std::span{body_.outputs}.last(1), body_.size());
      for (int id = 0; id < body_.size(); ++id)
        if (done[id]) compute(id);
      ir::emit(ir::prim::leave_unless, bool_, {read(body_.outputs.back()).re});
    }
    for (int id = 0; id < body_.size(); ++id)
      if (needed_[id] && !done[id]) compute(id);

    std::vector<binding> next;
    for (int k = 0; k < loop_.state; ++k) {
      const operand& output = body_.outputs[k];
      next.push_back(values_[k].slot >= 0 ? value_of(output) : binding{output.type, -1, read(output), {}});
    }
    std::ranges::move(next, values_.begin());
  }

  [[nodiscard]] int iterations_in_flight() const {
    if (window_.loads() == 0) return 1;
    int cost = 1;
    for (int id = 0; id < body_.size(); ++id) cost += ir::cost_of(body_, id);
    const int most = std::min(tuning.most_loads / window_.loads(), tuning.most_cost / cost);
    return static_cast<int>(power_of_two_below(std::clamp(most, 1, tuning.most_iterations)));
  }

  [[nodiscard]] bool slides(const operand& each) const {
    return each.is_array() && each.view.moves() && loop_.scalars[each.view.moved_by].step != 0;
  }

  sliding_window::slice slice_of(const operand& each, int slot) {
    return {slot,
            {over_space(each.view).layout, each.view.offset, each.view.moved_by},
            each.type,
            static_cast<std::int64_t>(loop_.scalars[each.view.moved_by].step)};
  }

  void declare_slices() {
    const std::vector<int> sliced = sliced_state(loop_);
    const auto declare = [&](const operand& each, bool is_read) {
      if (!slides(each)) return;
      const int place = body_.place_of(each);
      window_.declare(slice_of(each, values_[sliced[place] >= 0 ? sliced[place] : place].slot), is_read);
    };
    for (int id = 0; id < body_.size(); ++id) {
      if (!needed_[id]) continue;
      const op code = body_.nodes[id].code;
      const std::span<const operand> operands = body_.operands_of(id);
      for (const operand& each : operands.subspan(code == op::write || is_lookup(code) ? 1 : 0)) declare(each, true);
      if (code == op::write) declare(operands[0], false);
    }
  }

  binding& value_of(const operand& array) { return values_[body_.place_of(array)]; }
  [[nodiscard]] value iteration(int copy) const { return copy == 0 ? first_of_group_ : first_of_group_ + copy; }
  value scalar(int id, dtype type) {
    return ir::value_in_iteration(loop_.scalars[id], type, scalars_[id], iteration(copy_));
  }

  /// Its step is an argument, so that the kernel does not depend on the arrays' sizes.
  value affine_offset(int id, int copy) {
    const auto [step, is_new] = steps_.try_emplace(id);
    if (is_new) step->second = owner_.constant(int64, static_cast<std::int64_t>(loop_.scalars[id].step));
    return scalars_[id] + ir::convert(int64, iteration(copy)) * step->second;
  }

  value moved(const ir::view& view) {
    if (!view.moves()) return {};
    return loop_.scalars[view.moved_by].step != 0 ? affine_offset(view.moved_by, copy_) : scalar(view.moved_by, int64);
  }

  ir::view over_space(const ir::view& view) { return {ir::broadcast(view.layout, writer_.space()), view.offset}; }

  element read(const operand& each) {
    if (each.from == source::scalar) return scalar(each.id, each.type);
    if (each.from == source::index) return writer_.load(-1, over_space(each.view), each.type, moved(each.view));
    const binding& from = value_of(each);
    if (from.slot < 0) return from.content;
    if (slides(each)) return window_.read(slice_of(each, from.slot), copy_);
    for (const auto& [view, slice] : from.slices)
      if (view == each.view) return slice;
    return writer_.load(from.slot, over_space(each.view), each.type, moved(each.view));
  }

  std::vector<element> read(std::span<const operand> operands) {
    std::vector<element> in;
    for (const operand& each : operands) in.push_back(read(each));
    return in;
  }

  void compute(int id) {
    const ir::node& node = body_.nodes[id];
    const std::span<const operand> operands = body_.operands_of(id);
    binding& result = values_[body_.place_of(id)];
    if (node.code == op::loop) {
      inner_results_[id] = run_inner(body_.loop_of(id), operands);
    } else if (node.code == op::result) {
      result = inner_results_[operands[0].id][node.index];
    } else if (node.code == op::write) {
      const ir::view& target = operands[0].view;
      const element content = read(operands[1]);
      result = value_of(operands[0]);
      if (slides(operands[0]))
        window_.write(slice_of(operands[0], result.slot), copy_, content);
      else if (target.moves())
        writer_.store(result.slot, over_space(target), node.type, content, moved(target));
      for (auto& [view, slice] : result.slices)
        if (view == target) slice = content;
    } else if (is_lookup(node.code)) {
      const operand& table = operands[0];
      value offset = owner_.offset_of(node, read(operands.subspan(1)));
      if (table.view.moves()) offset = offset + ir::convert(offset.type, moved(table.view));
      result = {node.type, -1, writer_.load(value_of(table).slot, over_space(table.view), node.type, offset), {}};
    } else {
      result = {node.type, -1, ir::info(node.code).meaning(read(operands), node.type), {}};
    }
  }

  std::vector<binding> run_inner(const ir::loop& inner, std::span<const operand> operands) {
    std::vector<binding> inputs;
    for (const operand& each : inner.arrays_among(operands))
      inputs.push_back(std::ssize(inputs) < inner.state ? binding{each.type, -1, read(each), {}} : value_of(each));
    std::vector<value> scalars;
    for (const operand& each : inner.scalars_among(operands)) scalars.push_back(read(each).re);
    return loop_writer{owner_, inner, std::move(inputs), std::move(scalars)}.run(read(operands[0]).re);
  }

  lowering& owner_;
  kernel_writer& writer_;
  const ir::loop& loop_;
  const ir::graph& body_;
  std::vector<binding> values_;  ///< the inputs, then the nodes
  std::vector<value> scalars_;
  std::map<int, std::vector<binding>> inner_results_;
  std::vector<bool> needed_;
  sliding_window window_;
  std::map<int, value> steps_;  ///< of the scalars that move views evenly
  value first_of_group_;        ///< the number of that iteration
  int copy_ = 0;                ///< of the body, in its group
};

void lowering::run_loop(int id, std::span<const int> results, bool loads_ahead) {
  const ir::loop& loop = graph_.loop_of(id);
  const std::span<const operand> operands = graph_.operands_of(id);
  const std::vector<int> sliced = sliced_state(loop);
  const auto over_space = [&](const ir::layout* shape) { return ir::broadcast(shape, writer_.space()); };

  std::vector<binding> inputs;
  for (operand each : loop.arrays_among(operands)) {
    const std::size_t k = inputs.size();
    if (sliced[k] >= 0 || std::ssize(inputs) >= loop.state) {
      inputs.push_back({each.type, sliced[k] >= 0 ? results[k] : graph_.place_of(each), {}, {}});
    } else {
      each.view.layout = over_space(each.view.layout);
      inputs.push_back({each.type, -1, read(each), {}});
    }
  }
  for (int inner = 0; inner < loop.body.size(); ++inner) {
    if (loop.body.nodes[inner].code != op::write) continue;
    const ir::view& target = loop.body.operands_of(inner)[0].view;
    binding& array = inputs[sliced[loop.body.place_of(inner)]];
    if (!target.moves() && std::ranges::none_of(array.slices, [&](const auto& slice) { return slice.first == target; }))
      array.slices.emplace_back(target, writer_.load(array.slot, target, array.type));
  }
  std::vector<value> scalars;
  for (const operand& each : loop.scalars_among(operands)) scalars.push_back(read(each).re);

  const std::vector<binding> state =
      loop_writer{*this, loop, std::move(inputs), std::move(scalars)}.run(read(operands[0]).re, loads_ahead);
  for (int k = 0; k < loop.state; ++k) {
    const binding& each = state[k];
    for (const auto& [view, slice] : each.slices) writer_.store(each.slot, view, each.type, slice);
    if (each.slot < 0 && results[k] >= 0)
      writer_.store(results[k], {over_space(loop.body.inputs[k].shape)}, each.type, each.content);
  }
}

}  // namespace lockstep::compiler
