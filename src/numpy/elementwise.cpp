#include "numpy/elementwise.hpp"

#include "numpy/lazy_selection.hpp"
#include "runtime/registry.hpp"
#include "trace/checks.hpp"
#include "trace/promotion.hpp"
#include "trace/recorder.hpp"

#include <algorithm>

namespace lockstep::arrays {
namespace {

using ir::op;
using operand_list = std::span<const operand* const>;

struct place {
  runtime::device* on = nullptr;
  const ir::layout* shape = nullptr;
  bool is_in_c_order = true;
};

place place_of(const char* call, operand_list operands) {
  place found;
  for (const operand* const each : operands) {
    if (array_in(*each) == nullptr) continue;
    const array_state& state = state_of(call, *array_in(*each));
    if (found.on == nullptr) found = {state.device, state.shape()};
    if (state.device != found.on) require_same_device(call, *found.on, *state.device);
    if (state.shape() != found.shape) found.shape = common_shape(call, found.shape, state.shape());
    found.is_in_c_order = found.is_in_c_order && state.view.layout->is_in_c_order;
  }
  return found.on != nullptr ? found : place{&runtime::state_of(default_device()), ir::dense_layout(shape{})};
}

axis_order order_of(const char* call, operand_list operands, const ir::layout* shape) {
  std::array<const ir::layout*, 3> layouts{};
  std::size_t count = 0;
  for (const operand* const each : operands)
    if (array_in(*each) != nullptr)
      layouts[count++] = ir::broadcast(state_of(call, *array_in(*each)).view.layout, shape);
  return axis_order::of_operands(std::span{layouts}.first(count));
}

}  // namespace

const ir::layout* result_shape(const char* call, operand_list operands) { return place_of(call, operands).shape; }

term term_for(const char* call, runtime::device& on, const operand& value, dtype type, const ir::layout* shape) {
  if (const array* const held = array_in(value)) {
    array_state& state = state_of(call, *held);
    if (state.type == type) return term::of(state, shape);
    return term::holding(converted(call, state, type, axis_order::of_operand(state.view.layout)), shape);
  }
  const std::array<ir::word, 2> words = words_of(call, scalar_in(value), type);
  if (!ir::is_complex(type)) return term::number(type, words[0]);
  const term parts[] = {term::number(ir::part_type(type), words[0]), term::number(ir::part_type(type), words[1])};
  const ir::layout* const single = ir::dense_layout(lockstep::shape{});
  return term::holding(record(call, on, {.code = op::make_complex, .type = type, .shape = single}, parts), shape);
}

array filled(const char* call, runtime::device& on, const operand& value, dtype type, const ir::layout* shape,
             const axis_order& order) {
  term source = array_in(value) != nullptr ? term::of(state_of(call, *array_in(value)), shape)
                                           : term_for(call, on, value, type, shape);
  return record_in_order(call, on, {.code = op::cast, .type = type, .shape = shape}, {&source, 1}, order);
}

array apply_as(const char* call, op code, operand_list operands, dtype type, dtype result) {
  if (std::optional<array> lazy = apply_lazily(call, code, operands, type, result)) [[unlikely]] {
    for (const operand* const each : operands) consume(*each);
    return *std::move(lazy);
  }
  const place common = place_of(call, operands);
  const auto term_at = [&](std::size_t k) {
    if (k >= operands.size()) return term{};
    return term_for(call, *common.on, *operands[k], code == op::where && k == 0 ? bool_ : type, common.shape);
  };
  term terms[] = {term_at(0), term_at(1), term_at(2)};
  const std::span used{terms, operands.size()};
  const ir::node node{.code = code, .type = result, .shape = common.shape};
  array made = common.is_in_c_order
                   ? record(call, *common.on, node, used)
                   : record_in_order(call, *common.on, node, used, order_of(call, operands, common.shape));
  for (const operand* const each : operands) consume(*each);
  return made;
}

array apply(const char* call, op code, std::initializer_list<const operand*> operands) {
  const operand_list all{operands.begin(), operands.size()};
  dtype type = computing_type(call, code, result_type(call, all.subspan(code == op::where ? 1 : 0)));
  // int16 with uint16 is int32, but float32 holds both.
  const auto is_narrow = [](const operand* each) {
    return array_in(*each) != nullptr && itemsize(array_in(*each)->dtype()) <= 2;
  };
  if (ir::info(code).promotion == ir::computes_in::inexact && std::ranges::all_of(all, is_narrow)) type = float32;
  const ir::gives result = ir::info(code).result;
  if (result == ir::gives::boolean) return apply_as(call, code, all, type, bool_);
  return apply_as(call, code, all, type, result == ir::gives::part ? ir::part_type(type) : type);
}

}  // namespace lockstep::arrays
