// Writes a loop whose iterations all run inside one kernel.
#include "codegen/lower.hpp"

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

/// A value of a loop's body: in registers, or in memory with some of its slices in registers.
struct binding {
  dtype type = bool_;
  int slot = -1;
  element content;
  std::vector<std::pair<ir::view, element>> slices;

  template <class Visitor>
  void for_each_register(Visitor visit) {
    const auto parts = [&](element& each) {
      visit(each.re);
      if (each.is_complex()) visit(each.im);
    };
    if (slot < 0) parts(content);
    for (auto& [view, slice] : slices) parts(slice);
  }
};

std::vector<value> registers_of(std::span<binding> state) {
  std::vector<value> registers;
  for (binding& each : state) each.for_each_register([&](value part) { registers.push_back(part); });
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
        scalars_(std::move(scalars)) {
    values_.resize(values_.size() + body_.size());
  }

  /// Returns the final state.
  std::vector<binding> run(value iterations) && {
    const std::span<binding> state{values_.data(), static_cast<std::size_t>(loop_.state)};
    std::vector<value> variables = registers_of(state);
    iteration_ = ir::builder::current().open_loop(loop_.conditional ? value{} : iterations, variables);
    auto variable = variables.begin();
    for (binding& each : state) each.for_each_register([&](value& part) { part = *variable++; });

    std::vector<bool> done(body_.size());
    if (loop_.conditional) {
      done = body_.needed_for(std::span{body_.outputs}.last(1), body_.size());
      for (int id = 0; id < body_.size(); ++id)
        if (done[id]) compute(id);
      ir::emit(ir::prim::leave_unless, bool_, {read(body_.outputs.back()).re});
    }
    const std::vector<bool> needed = body_.needed_for(body_.outputs, body_.size());
    for (int id = 0; id < body_.size(); ++id)
      if (needed[id] && !done[id]) compute(id);

    std::vector<binding> next;
    for (int k = 0; k < loop_.state; ++k) {
      const operand& output = body_.outputs[k];
      next.push_back(state[k].slot >= 0 ? value_of(output) : binding{output.type, -1, read(output), {}});
    }
    ir::builder::current().close_loop(registers_of(next));
    return {state.begin(), state.end()};
  }

private:
  binding& value_of(const operand& array) { return values_[body_.place_of(array)]; }
  value scalar(int id, dtype type) { return ir::value_in_iteration(loop_.scalars[id], type, scalars_[id], iteration_); }
  value moved(const ir::view& view) { return view.moves() ? scalar(view.moved_by, int64) : value{}; }
  ir::view over_space(const ir::view& view) { return {ir::broadcast(view.layout, writer_.space()), view.offset}; }

  element read(const operand& each) {
    if (each.from == source::scalar) return scalar(each.id, each.type);
    if (each.from == source::index) return writer_.load(-1, over_space(each.view), each.type, moved(each.view));
    const binding& from = value_of(each);
    if (from.slot < 0) return from.content;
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
      if (target.moves()) writer_.store(result.slot, over_space(target), node.type, content, moved(target));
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
  value iteration_;
};

void lowering::run_loop(int id, std::span<const int> results) {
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
      loop_writer{*this, loop, std::move(inputs), std::move(scalars)}.run(read(operands[0]).re);
  for (int k = 0; k < loop.state; ++k) {
    const binding& each = state[k];
    for (const auto& [view, slice] : each.slices) writer_.store(each.slot, view, each.type, slice);
    if (each.slot < 0 && results[k] >= 0)
      writer_.store(results[k], {over_space(loop.body.inputs[k].shape)}, each.type, each.content);
  }
}

}  // namespace lockstep::compiler
