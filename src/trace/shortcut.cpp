#include "trace/shortcut.hpp"

#include "trace/axis_order.hpp"
#include "trace/current_line.hpp"
#include "trace/layout_cache.hpp"
#include "trace/promotion.hpp"
#include "trace/recorder.hpp"
#include "trace/tape.hpp"

namespace lockstep::arrays {
namespace {

using ir::op;

/// An operand: an array, a number, or neither if the array has no value.
struct argument {
  explicit argument(array_state* given) : state(given) {}
  explicit argument(const operand& given) {
    const auto& parts = detail::access::state(given);
    state = detail::access::state(parts.named != nullptr ? *parts.named : parts.temporary);
    if (parts.number) number = &*parts.number;
  }

  [[nodiscard]] const ir::layout* layout() const { return state != nullptr ? state->view.layout : nullptr; }

  array_state* state;
  const scalar* number = nullptr;
};

/// Whether the number leaves an array of this type its type, and becomes one word of it without an error.
bool fits(const scalar& number, dtype type) {
  if (ir::is_float(type)) return kind_of(number) != ir::kind::complex;
  return ir::is_integer(type) && ir::is_integer(detail::access::state(number).type) && beyond(number, type) == 0;
}

ir::word word_of(const scalar& number, dtype type) {
  if (type == float64) return ir::to_word(real_of(number));
  if (type == float32) return ir::to_word(static_cast<float>(real_of(number)));
  return ir::word_as(type, detail::access::state(number).integer);
}

bool computes_without_promotion(const ir::op_info& row, dtype type) {
  if ((row.accepts & ir::kind_bit(ir::kind_of(type))) == 0) return false;
  return ir::is_inexact(type) || row.promotion == ir::computes_in::same ||
         (row.promotion == ir::computes_in::number && type != bool_);
}

/// The layouts of an elementwise node, whose axes are permuted if its result is not in C order. See axis_order.hpp.
template <std::size_t Count>
struct node_layouts {
  const ir::layout* space = nullptr;   ///< null if the operands do not broadcast
  const ir::layout* result = nullptr;  ///< how the result's array views the node
  std::array<const ir::layout*, Count> operands{};
};

/// The members of `node_layouts` as a list. `given` are the operands' layouts, with null for a number.
template <std::size_t Count>
std::array<const ir::layout*, Count + 2> derive_layouts(std::array<const ir::layout*, Count> given) {
  const ir::layout* shape = ir::dense_layout(lockstep::shape{});
  for (const ir::layout* const each : given)
    if (each != nullptr && shape != nullptr) shape = ir::broadcast_shapes(shape, each);
  if (shape == nullptr) return {};

  std::array<const ir::layout*, Count> arrays{};
  std::size_t count = 0;
  bool are_in_c_order = true;
  for (const ir::layout*& each : given) {
    if (each == nullptr) continue;
    are_in_c_order = are_in_c_order && each->is_in_c_order;
    each = ir::broadcast(each, shape);
    arrays[count++] = each;
  }
  const axis_order order = are_in_c_order ? axis_order{} : axis_order::of_operands(std::span{arrays}.first(count));
  const ir::layout* const space = order.permuted(shape)->dense;
  std::array<const ir::layout*, Count + 2> all{
      space, order.is_c() ? space : ir::permute(space, ir::inverse_order(order.stored(space->rank())))};
  for (std::size_t k = 0; k < Count; ++k) all[2 + k] = given[k] != nullptr ? order.permuted(given[k]) : nullptr;
  return all;
}

/// `model` is the layout of one of the arrays.
template <std::size_t Count>
node_layouts<Count> layouts_for(const std::array<argument, Count>& arguments, const ir::layout* model) {
  node_layouts<Count> found{model->dense, model->dense};
  bool are_alike = true;
  for (std::size_t k = 0; k < Count; ++k) {
    const ir::layout* const layout = arguments[k].layout();
    found.operands[k] = layout;
    are_alike = are_alike && (layout == nullptr || (layout->dense == found.space && layout->is_in_c_order));
  }
  if (are_alike) [[likely]] {
    return found;
  }
  static constinit layout_cache<Count, Count + 2> cache;
  const std::array given = found.operands;
  const std::array all = cache.find(given, 0, [&] { return derive_layouts(given); });
  found = {all[0], all[1]};
  for (std::size_t k = 0; k < Count; ++k) found.operands[k] = all[2 + k];
  return found;
}

/// The value's layout, broadcast to the shape of `part`, or null.
const ir::layout* layout_for_write(const ir::layout* value, const ir::layout* part) {
  if (value->dense == part->dense) return value;
  static constinit layout_cache<2, 1> cache;
  return cache.find({value, part}, 0, [&] { return std::array{ir::broadcast(value, part)}; })[0];
}

}  // namespace

/// Appends to this thread's tape directly. It holds the lock.
class shortcut {
public:
  shortcut() {
    const thread_state& thread = lock_.thread();
    tape* const latest = thread.latest_tape;
    if (latest == nullptr || thread.innermost != nullptr || latest->touches_shared_) return;
    if (!latest->has_room() && !latest->start_if_empty()) return;
    line_ = current_line();
    storages_ = thread.storages;
    tape_ = latest;
  }

  /// Nothing else may be called unless it is.
  [[nodiscard]] bool is_open() const { return tape_ != nullptr; }

  [[nodiscard]] bool takes(array_state& state, dtype type) const {
    const array_state& storage = state.storage();
    const version& now = storage.now;
    return state.type == type && now.type == type && !storage.home && state.size() > 0 &&
           (now.pending == tape_ || (now.pending == nullptr && now.memory && storage.device == &tape_->device()));
  }
  [[nodiscard]] bool takes(argument each, dtype type) const {
    return each.state != nullptr ? takes(*each.state, type) : each.number != nullptr && fits(*each.number, type);
  }

  // These add the operands of the next node.

  void add(array_state& state, const ir::layout* layout, std::int64_t offset) {
    array_state& storage = state.storage();
    if (storage.now.pending != nullptr)
      add(ir::source::node, state.type, storage.now.id, {layout, offset});
    else
      add(ir::source::input, state.type, input_for(storage), {layout, offset});
  }
  void add(argument each, dtype type, const ir::layout* layout) {
    if (each.state != nullptr) return add(*each.state, layout, each.state->view.offset);
    add(ir::source::scalar, type, static_cast<int>(tape_->scalars_.size()), {});
    tape_->scalars_.push_back(word_of(*each.number, type));
  }
  /// In place, as a processor stalls on copying a struct that it has just written.
  void add(ir::source from, dtype type, int id, ir::view view) {
    ir::operand& made = tape_->graph_.operands.emplace_back();
    made.from = from;
    made.type = type;
    made.id = id;
    made.view.layout = view.layout;
    made.view.offset = view.offset;
  }

  /// Appends a node with the last `count` operands, and returns its number.
  int append(op code, dtype type, const ir::layout* shape, int count) {
    ir::graph& graph = tape_->graph_;
    const auto id = static_cast<int>(tape_->holders_.size());
    ir::node& node = graph.nodes.emplace_back();
    node.code = code;
    node.type = type;
    node.shape = shape;
    node.line = line_;
    node.first = static_cast<std::int32_t>(graph.operands.size()) - count;
    node.count = count;
    node.held = storages_++;
    tape_->holders_.push_back(nullptr);
    return id;
  }

  /// Makes a node the next version of a storage that has its type and shape.
  void give(int id, array_state& storage) {
    version& now = storage.now;
    if (now.pending != nullptr) {
      tape_->holders_[now.id] = nullptr;
    } else {
      now.memory.reset();
      now.pending = tape_;
      now.from = ir::source::node;
      ++tape_->held_;
    }
    now.id = id;
    storage.stamp = 0;
    tape_->holders_[id] = &storage;
  }

  /// Makes a node the first version of a new storage.
  [[nodiscard]] array hold(int id, dtype type, const ir::layout* space, const ir::layout* viewed_as) {
    array made = make_storage(tape_->device(), type, space);
    array_state& storage = *detail::access::state(made);
    if (viewed_as != space) set_layout(storage, viewed_as);
    storage.now.pending = tape_;
    storage.now.id = id;
    ++tape_->held_;
    tape_->holders_[id] = &storage;
    return made;
  }

private:
  /// A version in memory does not need its `id`, so that caches its number as an input.
  int input_for(array_state& storage) {
    version& now = storage.now;
    const bool is_known =
        static_cast<std::size_t>(now.id) < tape_->inputs_.size() && tape_->inputs_[now.id] == now.memory;
    if (!is_known) [[unlikely]] {
      now.id = tape_->input_for(storage);
    }
    return now.id;
  }

  const recorder_lock lock_;
  tape* tape_ = nullptr;
  ir::source_line line_ = 0;
  int storages_ = 0;
};

namespace {

/// Whether the array is all of its storage, in the result's layout. The result can then be the storage's next version.
template <std::size_t Count>
bool has_layout_of_result(array_state& state, const node_layouts<Count>& layouts) {
  return state.view.layout == layouts.result && state.storage().now.whole == layouts.space;
}

/// Calls `work(type)`, with a constant for the commonest types. Most tests of the type then cost nothing.
auto specialised(dtype type, const auto& work) {
  if (type == float64) return work(float64);
  if (type == float32) return work(float32);
  return work(type);
}

/// A temporary among the operands whose handle can be passed on to the result, which saves an allocation.
template <std::size_t Count>
array* spare_among(const std::array<const operand*, Count>& operands, dtype type, const node_layouts<Count>& layouts) {
  for (const operand* const each : operands) {
    array& temporary = detail::access::state(*each).temporary;
    array_state* const state = detail::access::state(temporary);
    if (state != nullptr && &state->storage() == state && state->type == type &&
        has_layout_of_result(*state, layouts) && state->handles.load(std::memory_order_acquire) == 1)
      return &temporary;
  }
  return nullptr;
}

/// The first `Conditions` operands are booleans, and the others decide the type.
template <std::size_t Conditions, class... Operands>
array try_operation(op code, const Operands&... given) {
  constexpr std::size_t count = sizeof...(given);
  const std::array<argument, count> arguments{argument{given}...};
  const array_state* const model =
      arguments[Conditions].state != nullptr ? arguments[Conditions].state : arguments.back().state;
  shortcut quick;
  if (!quick.is_open() || model == nullptr) return {};
  return specialised(model->type, [&](dtype type) -> array {
    const ir::op_info& row = ir::info(code);
    if (!computes_without_promotion(row, type)) return {};
    for (std::size_t k = 0; k < count; ++k)
      if (!quick.takes(arguments[k], k < Conditions ? bool_ : type)) return {};
    const node_layouts<count> layouts = layouts_for(arguments, model->view.layout);
    if (layouts.space == nullptr) return {};

    const dtype result_type = row.result == ir::gives::same      ? type
                              : row.result == ir::gives::boolean ? bool_
                                                                 : ir::part_type(type);
#pragma GCC unroll 3
    for (std::size_t k = 0; k < count; ++k) quick.add(arguments[k], type, layouts.operands[k]);
    const int id = quick.append(code, result_type, layouts.space, count);
    array* const spare = spare_among<count>({&given...}, result_type, layouts);
    if (spare != nullptr) quick.give(id, *detail::access::state(*spare));
    array result = spare != nullptr ? std::move(*spare) : quick.hold(id, result_type, layouts.space, layouts.result);
    (consume(given), ...);
    return result;
  });
}

/// Whether a write to this view is one `write` node with its axes as they are.
bool is_plain_part(const ir::layout* part, const array_state& storage) {
  return part->is_in_c_order && part->size > 0 && part->size < storage.now.whole->size;
}

}  // namespace

[[gnu::flatten, gnu::hot]] array try_function(op code, const operand& a) { return try_operation<0>(code, a); }

[[gnu::flatten, gnu::hot]] array try_arithmetic(op code, const operand& a, const operand& b) {
  return try_operation<0>(code, a, b);
}

[[gnu::flatten]] array try_where(const operand& condition, const operand& if_true, const operand& if_false) {
  return try_operation<1>(op::where, condition, if_true, if_false);
}

[[gnu::flatten, gnu::hot]] bool try_update(op code, const array& target, const operand& value) {
  array_state* const state = detail::access::state(target);
  shortcut quick;
  if (!quick.is_open() || state == nullptr || !state->writable) return false;
  const std::array arguments{argument{state}, argument{value}};
  return specialised(state->type, [&](dtype type) {
    if (!computes_without_promotion(ir::info(code), type) || !quick.takes(*state, type) ||
        !quick.takes(arguments[1], type))
      return false;
    const ir::layout* const part = state->view.layout;
    const node_layouts<2> layouts = layouts_for(arguments, part);
    array_state& storage = state->storage();
    const bool is_whole = has_layout_of_result(*state, layouts);
    if (!is_whole && !(layouts.result == part->dense && is_plain_part(part, storage))) return false;

    quick.add(arguments[0], type, layouts.operands[0]);
    quick.add(arguments[1], type, layouts.operands[1]);
    int id = quick.append(code, type, layouts.space, 2);
    if (!is_whole) {
      quick.add(arguments[0], type, part);
      quick.add(ir::source::node, type, id, {layouts.space});
      id = quick.append(op::write, type, storage.now.whole, 2);
    }
    quick.give(id, storage);
    consume(value);
    return true;
  });
}

[[gnu::flatten]] array try_read(array_state& whole, const ir::view& part) {
  shortcut quick;
  if (!quick.is_open() || !quick.takes(whole, whole.type) || part.layout->size == 0) return {};
  const ir::layout* const shape = part.layout->dense;
  quick.add(whole, part.layout, part.offset);
  return quick.hold(quick.append(op::cast, whole.type, shape, 1), whole.type, shape, shape);
}

[[gnu::flatten]] bool try_write(array_state& whole, const ir::view& part, const operand& value) {
  shortcut quick;
  const argument source{value};
  const dtype type = whole.type;
  if (!quick.is_open() || !whole.writable || !quick.takes(whole, type) || !quick.takes(source, type)) return false;
  array_state& storage = whole.storage();
  // The general path lets a storage take over a temporary's node.
  const bool is_temporary = detail::access::state(detail::access::state(value).temporary) != nullptr;
  const bool is_whole = part.is_whole(storage.now.whole) && !is_temporary;
  if (!is_whole && !is_plain_part(part.layout, storage)) return false;
  const ir::layout* const layout = source.state != nullptr ? layout_for_write(source.layout(), part.layout) : nullptr;
  if (source.state != nullptr && layout == nullptr) return false;

  if (!is_whole) quick.add(whole, part.layout, part.offset);
  quick.add(source, type, layout);
  quick.give(quick.append(is_whole ? op::cast : op::write, type, storage.now.whole, is_whole ? 1 : 2), storage);
  consume(value);
  return true;
}

}  // namespace lockstep::arrays
