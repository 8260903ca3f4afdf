#include "trace/shortcut.hpp"

#include "trace/current_line.hpp"
#include "trace/promotion.hpp"
#include "trace/recorder.hpp"
#include "trace/tape.hpp"

namespace lockstep::arrays {

class shortcut {
public:
  /// An operand: an array, a number, or neither if the array has no value.
  struct argument {
    explicit argument(const array& given) : state(detail::access::state(given)) {}
    explicit argument(const operand& given) {
      const auto& parts = detail::access::state(given);
      state = detail::access::state(parts.named != nullptr ? *parts.named : parts.temporary);
      if (parts.number) number = &*parts.number;
    }

    array_state* state;
    const scalar* number = nullptr;
  };

  shortcut(const thread_state& thread, argument a, argument b)
      : thread_(thread), tape_(thread.latest_tape), a_(a), b_(b), model_(a.state != nullptr ? a.state : b.state) {
    if (model_ == nullptr) return;
    const ir::layout* const layout = model_->view.layout;
    is_permuted_ = !layout->is_in_c_order;
    space_ = is_permuted_ ? layout->packed : layout->dense;
    result_layout_ = is_permuted_ ? layout : space_;
  }

  [[nodiscard]] bool applies() const {
    return space_ != nullptr && ir::is_float(model_->type) && thread_.innermost == nullptr && tape_ != nullptr &&
           !tape_->touches_shared_ && fits(a_) && fits(b_) && tape_->has_room();
  }

  /// Whether it is a storage of the result's shape, which can take the result as its next version.
  [[nodiscard]] bool can_hold_result(const array_state* state) const {
    return state != nullptr && state->now.whole == space_ && state->view.layout == result_layout_;
  }

  /// With a `count` of 1, only the first operand is used.
  void record(ir::op code, int count, array_state& result) {
    const ir::source_line line = current_line();
    ir::graph& graph = tape_->graph_;
    const int id = graph.size();
    const auto first = static_cast<std::int32_t>(graph.operands.size());
    add(a_);
    if (count == 2) add(b_);
    ir::node& node = graph.nodes.emplace_back();
    node.code = code;
    node.type = model_->type;
    node.shape = space_;
    node.line = line;
    node.first = first;
    node.count = count;
    node.held = storages_;
    tape_->holders_.push_back(&result);

    version& now = result.now;
    if (now.pending != nullptr) {
      tape_->holders_[now.id] = nullptr;
    } else {
      now.memory.reset();
      now.pending = tape_;
      now.from = ir::source::node;
      ++tape_->held_;
    }
    now.id = id;
  }

  [[nodiscard]] array new_storage() const {
    array made = make_storage(tape_->device(), model_->type, space_);
    if (is_permuted_) set_layout(*detail::access::state(made), result_layout_);
    return made;
  }

private:
  [[nodiscard]] bool fits(argument each) const {
    if (each.state == nullptr) return each.number != nullptr && kind_of(*each.number) != ir::kind::complex;
    const array_state& storage = each.state->storage();
    const ir::layout* const layout = each.state->view.layout;
    return each.state->type == model_->type && storage.now.type == model_->type &&
           (is_permuted_ ? layout == result_layout_ : layout->dense == space_) &&
           (storage.now.pending == tape_ || (storage.now.memory && storage.device == &tape_->device())) &&
           !storage.home && each.state->size() > 0;
  }

  /// In place, as a processor stalls on copying a struct that it has just written.
  void add(argument each) {
    ir::operand& made = tape_->graph_.operands.emplace_back();
    made.type = model_->type;
    if (each.state == nullptr) {
      const double number = real_of(*each.number);
      made.id = static_cast<std::int32_t>(tape_->scalars_.size());
      tape_->scalars_.push_back(made.type == float32 ? ir::to_word(static_cast<float>(number)) : ir::to_word(number));
      return;
    }
    array_state& storage = each.state->storage();
    const bool pending = storage.now.pending != nullptr;
    made.id = pending ? storage.now.id : tape_->input_for(storage);
    made.from = pending ? ir::source::node : ir::source::input;
    made.view = each.state->view;
    if (is_permuted_) made.view.layout = space_;
  }

  const thread_state& thread_;
  tape* tape_;
  argument a_, b_;
  const array_state* model_;
  bool is_permuted_ = false;  ///< the operands are all in one order other than C's, as Fortran arrays are
  const ir::layout *space_ = nullptr, *result_layout_ = nullptr;
  int storages_ = thread_.storages;
};

namespace {

array try_operation(ir::op code, int count, const operand& a, const operand& b) {
  const recorder_lock lock;
  shortcut operation{lock.thread(), shortcut::argument{a}, shortcut::argument{b}};
  if (!operation.applies()) return {};

  // A temporary's handle is passed on to the result, which saves an allocation.
  const auto is_spare = [&](const operand& each) {
    const array_state* const state = detail::access::state(detail::access::state(each).temporary);
    return operation.can_hold_result(state) && state->handles.load(std::memory_order_acquire) == 1;
  };
  array result = is_spare(a)   ? std::move(detail::access::state(a).temporary)
                 : is_spare(b) ? std::move(detail::access::state(b).temporary)
                               : operation.new_storage();
  operation.record(code, count, *detail::access::state(result));
  consume(a);
  consume(b);
  return result;
}

}  // namespace

[[gnu::flatten, gnu::hot]] array try_arithmetic(ir::op code, const operand& a, const operand& b) {
  return try_operation(code, 2, a, b);
}

[[gnu::flatten, gnu::hot]] array try_function(ir::op code, const operand& a) {
  const ir::op_info& row = ir::info(code);
  return (row.accepts & ir::floats) != 0 && row.result != ir::gives::boolean ? try_operation(code, 1, a, a) : array{};
}

[[gnu::flatten, gnu::hot]] bool try_update(ir::op code, const array& target, const operand& value) {
  const recorder_lock lock;
  array_state* const state = detail::access::state(target);
  shortcut operation{lock.thread(), shortcut::argument{target}, shortcut::argument{value}};
  if (!operation.applies() || !operation.can_hold_result(state)) return false;
  operation.record(code, 2, *state);
  consume(value);
  return true;
}

}  // namespace lockstep::arrays
