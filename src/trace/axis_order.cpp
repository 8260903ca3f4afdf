#include "trace/axis_order.hpp"

#include "trace/loop_trace.hpp"
#include "trace/recorder.hpp"
#include "trace/shortcut.hpp"

#include <algorithm>
#include <numeric>

namespace lockstep::arrays {
namespace {

enum class opinion : std::uint8_t { none, slower, not_slower };

/// Whether axis `later` should lie slower than axis `earlier`, which stands before it in the shape.
opinion compare_axes(std::span<const ir::layout* const> operands, int earlier, int later) {
  opinion found = opinion::none;
  for (const ir::layout* const each : operands) {
    const std::int64_t first = std::abs(each->strides[earlier]), second = std::abs(each->strides[later]);
    if (first == 0 || second == 0) continue;
    if (second <= first) return opinion::not_slower;
    found = opinion::slower;
  }
  return found;
}

/// All values of a `while_loop` share one space of elements, which is in C order.
bool is_in_while_loop() {
  return this_thread().innermost != nullptr && this_thread().innermost->conditional() != nullptr;
}

}  // namespace

axis_order::axis_order(std::vector<int> stored) : stored_(std::move(stored)) {
  if (std::ranges::is_sorted(stored_)) stored_.clear();
}

axis_order axis_order::of_operands(std::span<const ir::layout* const> operands) {
  if (is_in_while_loop()) return {};
  // An insertion sort, from the last axis to the first, that looks past the axes on which no operand has an opinion.
  const shape& extents = operands[0]->shape;
  std::vector<int> stored;
  for (int axis = operands[0]->rank() - 1; axis >= 0; --axis) {
    if (extents[axis] == 1) continue;
    auto place = stored.begin();
    for (auto other = stored.begin(); other != stored.end(); ++other) {
      const opinion found = compare_axes(operands, axis, *other);
      if (found == opinion::not_slower) break;
      if (found == opinion::slower) place = other + 1;
    }
    stored.insert(place, axis);
  }
  for (int axis = 0; axis < operands[0]->rank(); ++axis)
    if (extents[axis] == 1) stored.insert(stored.begin() + axis, axis);
  return axis_order{std::move(stored)};
}

axis_order axis_order::of_operand(const array& only) { return of_operand(state_of("array", only).view.layout); }

axis_order axis_order::of_parts(std::span<const ir::layout* const> parts) {
  std::vector<int> stored;
  for (int axis = 0; axis < parts[0]->rank(); ++axis) {
    auto place = stored.rbegin();
    for (auto other = stored.rbegin(); other != stored.rend(); ++other) {
      const opinion found = compare_axes(parts, *other, axis);
      if (found == opinion::not_slower) break;
      if (found == opinion::slower) place = other + 1;
    }
    stored.insert(place.base(), axis);
  }
  return axis_order{std::move(stored)};
}

axis_order axis_order::of_model(const array& model) { return of_model(state_of("array", model).view.layout); }

axis_order axis_order::of_model(const ir::layout* model) {
  if (model->is_dense()) return {};
  const bool has_broadcast_axis = std::ranges::count(model->strides, 0) > std::ranges::count(model->shape, 1);
  return (model->is_in_c_order && !has_broadcast_axis) || is_in_while_loop()
             ? axis_order{}
             : axis_order{ir::axes_by_stride(model->axes())};
}

axis_order axis_order::fortran(int rank) {
  std::vector<int> stored = axis_order{}.stored(rank);
  std::ranges::reverse(stored);
  return axis_order{std::move(stored)};
}

std::vector<int> axis_order::stored(int rank) const {
  if (!is_c()) return stored_;
  std::vector<int> in_turn(rank);
  std::iota(in_turn.begin(), in_turn.end(), 0);
  return in_turn;
}

int axis_order::position_of(int axis) const {
  return is_c() ? axis : static_cast<int>(std::ranges::find(stored_, axis) - stored_.begin());
}

void axis_order::permute(std::span<term> terms) const {
  for (term& each : terms)
    if (each.from != ir::source::scalar) each.view.layout = permuted(each.view.layout);
}

array axis_order::permuted(const array& a) const {
  if (is_c()) return a;
  const recorder_lock lock;
  array_state& state = state_of("transpose", a);
  return make_view(state, {permuted(state.view.layout), state.view.offset});
}

array axis_order::restored(array a) const {
  if (is_c()) return a;
  const recorder_lock lock;
  array_state& state = state_of("transpose", a);
  const ir::layout* const layout = ir::permute(state.view.layout, ir::inverse_order(stored_));
  if (state.handles > 1) return make_view(state, {layout, state.view.offset});
  set_layout(state, layout);
  return a;
}

array record_in_order(const char* call, runtime::device& on, ir::node node, std::span<term> terms,
                      const axis_order& order) {
  if (order.is_c()) return record(call, on, node, terms);
  order.permute(terms);
  node.shape = order.permuted(node.shape)->dense;
  return order.restored(record(call, on, node, terms));
}

array converted(const char* call, array_state& from, dtype type, const axis_order& order) {
  if (type == from.type && order.is_c())
    if (array copied = try_read(from, from.view); detail::access::state(copied) != nullptr) return copied;
  term source = term::of(from);
  return record_in_order(call, *from.device, {.code = ir::op::cast, .type = type, .shape = from.shape()}, {&source, 1},
                         order);
}

array laid_out(array a, const axis_order& order) {
  const recording lock;
  array_state& state = state_of("copy", a);
  return order.permuted(state.view.layout)->is_dense() ? std::move(a) : converted("copy", state, state.type, order);
}

}  // namespace lockstep::arrays
