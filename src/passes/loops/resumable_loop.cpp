// An iteration that runs out of budget in an inner loop is abandoned: it keeps its old state, and saves the state of
// its inner loops. The next launch computes that iteration again from the top, and each inner loop that had begun
// starts from what was saved. One that had ended then ends at once.
#include "passes/loops/resumable_loop.hpp"

#include <algorithm>
#include <map>

namespace lockstep::compiler {
namespace {

using ir::op;
using ir::operand;
using ir::source;

class resumer {
public:
  /// `in_registers` says for each input whether a loop around this one computes it.
  resumer(const ir::loop& original, const ir::layout* space, std::vector<bool> in_registers, const cost_model& speed)
      : original_(original), old_(original.body), space_(space), speed_(speed), in_registers_(std::move(in_registers)) {
    std::fill_n(in_registers_.begin(), original.state, true);
    in_registers_.resize(old_.inputs.size() + old_.nodes.size(), true);
    values_.resize(in_registers_.size());
  }

  resumable_loop run() && {
    add_inputs();
    operand goes_on = compute(op::bitwise_and, {is_positive(left_), is_positive(budget_)});

    std::vector<bool> in_condition(old_.size());
    if (original_.conditional) in_condition = old_.needed_for(std::span{old_.outputs}.last(1), old_.size());
    for (int id = 0; id < old_.size(); ++id)
      if (in_condition[id]) copy_node(id);
    // A loop leaves before it assigns, so with inner loops to save, the condition must take the budget away instead.
    const bool tests_inside = original_.conditional && !inner_.empty();
    const operand budget_at_test = budget_, condition = original_.conditional ? read(old_.outputs.back()) : operand{};
    if (tests_inside)
      budget_ = choose(condition, budget_, constant(0));
    else if (original_.conditional)
      goes_on = compute(op::bitwise_and, {goes_on, condition});
    for (int id = 0; id < old_.size(); ++id)
      if (!in_condition[id]) copy_node(id);

    const operand is_complete = is_positive(budget_);
    const auto commit = [&](operand next, operand now) {
      return inner_.empty() ? next : choose(is_complete, next, now);
    };
    for (int k = 0; k < original_.state; ++k) body_.outputs[k] = commit(read(old_.outputs[k]), values_[k]);
    for (const auto& [scalar, variable] : affine_) {
      const operand next = compute(op::add, {variable, constant(uint64, original_.scalars[scalar].step)});
      body_.outputs[variable.id] = commit(next, variable);
    }
    operand left = left_, unspent = budget_;
    operand budget = compute(op::subtract, {unspent, constant(iteration_cost())});
    if (tests_inside) {
      unspent = choose(condition, unspent, budget_at_test);
      budget = choose(condition, budget, budget_at_test);
      left = choose(compute(op::bitwise_or, {condition, is_used_up(budget_at_test)}), left_, constant(0));
    } else if (!original_.conditional) {
      left = commit(compute(op::subtract, {left_, constant(1)}), left_);
    }
    for (const auto& [id, each] : inner_)
      body_.outputs[each.begun.id] = compute(op::bitwise_and, {is_positive(each.budget), is_used_up(unspent)});
    body_.outputs[left_.id] = left;
    body_.outputs.back() = budget;
    return finish(goes_on);
  }

private:
  struct inner_loop {
    resumable_loop rewritten;
    int first_saved = 0;  ///< the input where its state begins, all but the budget
    operand begun{};      ///< whether the present iteration has started it
    operand budget{};     ///< with which it starts
  };

  operand add_variable(dtype type) { return body_.whole(source::input, body_.add_input({type, space_})); }

  void add_inputs() {
    for (int k = 0; k < original_.state; ++k) values_[k] = add_variable(old_.inputs[k].type);
    left_ = add_variable(int32);
    for (int k = 0; k < std::ssize(original_.scalars); ++k)
      if (original_.scalars[k].changes()) affine_[k] = add_variable(uint64);
    for (int id = 0; id < old_.size(); ++id) {
      if (old_.nodes[id].code != op::loop) continue;
      std::vector<bool> in_registers;
      for (const operand& each : old_.loop_of(id).arrays_among(old_.operands_of(id)))
        in_registers.push_back(each.is_array() && in_registers_[old_.place_of(each)]);
      inner_loop& inner = inner_[id];
      inner.rewritten = resumer{old_.loop_of(id), space_, std::move(in_registers), speed_}.run();
      inner.begun = add_variable(bool_);
      inner.first_saved = inner.begun.id + 1;
      const ir::loop& loop = *inner.rewritten.loop;
      for (int k = 0; k < loop.state - 1; ++k) add_variable(loop.body.inputs[k].type);
    }
    budget_ = add_variable(int32);
    body_.outputs.resize(body_.inputs.size());
    for (std::size_t k = original_.state; k < old_.inputs.size(); ++k)
      values_[k] = in_registers_[k] ? add_variable(old_.inputs[k].type)
                                    : body_.whole(source::input, body_.add_input(old_.inputs[k]));
  }

  operand constant(dtype type, ir::word value) {
    const auto place = std::ranges::find(constants_, std::pair{type, value}) - constants_.begin();
    if (place == std::ssize(constants_)) constants_.emplace_back(type, value);
    return {source::scalar, type, static_cast<int>(std::ssize(original_.scalars) + place)};
  }
  operand constant(std::int32_t value) { return constant(int32, ir::to_word(value)); }

  operand append(op code, dtype type, std::span<const operand> in, ir::attributes attributes = {}) {
    return body_.whole(source::node, body_.append({code, type, space_, attributes}, in));
  }
  /// The result has the type of the last operand.
  operand compute(op code, const std::vector<operand>& in) { return append(code, in.back().type, in); }
  operand choose(operand mask, operand a, operand b) { return compute(op::where, {mask, a, b}); }
  operand is_positive(operand count) { return append(op::less, bool_, std::array{constant(0), count}); }
  operand is_used_up(operand count) { return append(op::less_equal, bool_, std::array{count, constant(0)}); }

  /// An operand of the old body, for every element of the space.
  [[nodiscard]] operand read(operand each) const {
    if (each.from == source::scalar) return affine_.contains(each.id) ? affine_.at(each.id) : each;
    if (each.is_array() && in_registers_[old_.place_of(each)]) return values_[old_.place_of(each)];
    if (each.is_array()) each.id = values_[each.id].id;
    each.view.layout = ir::broadcast(each.view.layout, space_);
    return each;
  }

  void copy_node(int id) {
    const ir::node& node = old_.nodes[id];
    const std::span<const operand> old_operands = old_.operands_of(id);
    operand& result = values_[old_.place_of(id)];
    if (node.code == op::loop) return copy_loop(id);
    if (node.code == op::result) {
      result = body_.outputs[inner_.at(old_operands[0].id).first_saved + node.index];
      return;
    }
    std::vector<operand> in;
    for (const operand& each : old_operands) in.push_back(read(each));
    if (node.code != op::check) {
      result = append(node.code, node.type, in, node.attributes);
      return;
    }
    // Without a budget, the values are not yet those of the original. Such a check must guard, but not report.
    const operand holds = in[0];
    in[0] = compute(op::bitwise_or, {holds, is_used_up(budget_)});
    result = compute(op::bitwise_and, {append(op::check, bool_, in), holds});
  }

  void copy_loop(int id) {
    const ir::loop& old_loop = old_.loop_of(id);
    const std::span<const operand> old_operands = old_.operands_of(id), arrays = old_loop.arrays_among(old_operands);
    inner_loop& inner = inner_.at(id);
    const int saved = inner.rewritten.loop->state - 1;

    std::vector<operand> starts;  // of the variables that do not start as zeros
    for (const operand& each : arrays.first(old_loop.state)) starts.push_back(read(each));
    starts.push_back(old_loop.conditional ? constant(1) : old_operands[0]);
    for (std::size_t k = 0; k < old_loop.scalars.size(); ++k)
      if (old_loop.scalars[k].changes()) starts.push_back(old_loop.scalars_among(old_operands)[k]);

    std::vector<operand> in{constant(0)};
    for (int k = 0; k < saved; ++k) {
      const operand kept = body_.whole(source::input, inner.first_saved + k);
      in.push_back(k < std::ssize(starts) ? choose(inner.begun, kept, starts[k]) : kept);
    }
    inner.budget = budget_;
    in.push_back(budget_);
    for (const operand& each : arrays.subspan(old_loop.state)) in.push_back(values_[old_.place_of(each)]);
    for (const operand& each : old_loop.scalars_among(old_operands)) in.push_back(each);
    for (const auto& [type, value] : inner.rewritten.constants) in.push_back(constant(type, value));

    const int first = body_.append_loop(inner.rewritten.loop, in, 0);
    for (int k = 0; k < saved; ++k) body_.outputs[inner.first_saved + k] = body_.whole(source::node, first + k);
    budget_ = body_.whole(source::node, first + saved);
  }

  /// Inner loops spend their own.
  [[nodiscard]] std::int32_t iteration_cost() const {
    double cost = 1;
    for (int id = 0; id < body_.size(); ++id)
      if (ir::is_elementwise(body_.nodes[id].code)) cost += speed_.element_operations(body_, id);
    return static_cast<std::int32_t>(cost);
  }

  resumable_loop finish(operand goes_on) {
    ir::loop made;
    made.state = static_cast<int>(body_.outputs.size());
    body_.outputs.push_back(goes_on);
    made.body = std::move(body_);
    made.conditional = true;
    made.scalars.resize(original_.scalars.size() + constants_.size());
    made.space = space_;
    return {ir::seal(std::move(made)), std::move(constants_)};
  }

  const ir::loop& original_;
  const ir::graph& old_;
  const ir::layout* space_;
  const cost_model& speed_;
  std::vector<bool> in_registers_;  ///< for each old input, then each old node
  std::vector<operand> values_;     ///< the same, in the new body
  std::map<int, inner_loop> inner_;
  ir::graph body_;
  std::vector<std::pair<dtype, ir::word>> constants_;
  std::map<int, operand> affine_;  ///< the variable that takes the place of each affine scalar
  operand left_;
  operand budget_;  ///< what is left of it after the nodes so far
};

}  // namespace

resumable_loop make_resumable(const ir::loop& original, const cost_model& speed) {
  return resumer{original, original.space, std::vector<bool>(original.body.inputs.size()), speed}.run();
}

}  // namespace lockstep::compiler
