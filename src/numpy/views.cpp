#include <lockstep/array/creation.hpp>
#include <lockstep/array/views.hpp>

#include "trace/axis_order.hpp"
#include "trace/checks.hpp"
#include "trace/primitives.hpp"
#include "trace/recorder.hpp"
#include "trace/stored_type.hpp"

#include <algorithm>

namespace lockstep {
namespace {

using namespace arrays;

/// Replaces the extent of -1.
shape inferred(const shape& extents, const array_state& from) {
  std::vector<std::int64_t> known(extents.begin(), extents.end());
  const auto open = std::ranges::find(known, -1);
  *open = 1;
  if (std::ranges::count(known, -1) > 0)
    fail<value_error>("reshape", "only one extent of {} can be -1", to_string(extents));
  const std::int64_t others = checked_shape("reshape", known)->size;
  if (others == 0 || from.size() % others != 0)
    fail<value_error>("reshape", "the {} elements of shape {} do not divide into shape {}", from.size(),
                      to_string(from.shape()->shape), to_string(extents));
  *open = from.size() / others;
  return known;
}

}  // namespace

array reshape(array a, const shape& extents) {
  const recording lock;
  const array given = std::move(a);
  array_state& state = state_of("reshape", given);
  const ir::layout* const to = std::ranges::count(extents, -1) == 0
                                   ? checked_shape("reshape", extents)
                                   : checked_shape("reshape", inferred(extents, state));
  if (to->size != state.size())
    fail<value_error>("reshape", "shape {} has {} elements but {} has {}; pass -1 for one axis to have it inferred",
                      to_string(state.shape()->shape), state.size(), to_string(extents), to->size);
  if (const ir::layout* const layout = ir::reshape(state.view.layout, to))
    return make_view(state, {layout, state.view.offset});
  return make_view(state_of("reshape", converted("reshape", state, state.type)), {to});
}

array ravel(array a) {
  const recording lock;
  const array whole = dense(std::move(a));
  array_state& state = state_of("ravel", whole);
  ir::axis_list flat;
  flat.push_back({state.size(), 1});
  return make_view(state, {ir::intern(flat), state.view.offset});
}

array ravel(const array& a, storage_order order) {
  if (order != storage_order::keep) return ravel(order == storage_order::c ? a : transpose(a));
  const recording lock;
  return ravel(axis_order::of_operand(state_of("ravel", a).view.layout).permuted(a));
}

array transpose(const array& a) {
  const recording lock;
  array_state& state = state_of("transpose", a);
  ir::axis_list axes = state.view.layout->axes();
  std::ranges::reverse(axes);
  return make_view(state, {ir::intern(axes), state.view.offset});
}

array transpose(const array& a, const std::vector<int>& order) {
  const recording lock;
  array_state& state = state_of("transpose", a);
  const ir::layout* const layout = state.view.layout;
  ir::axis_list axes;
  std::uint64_t named = 0;
  for (const int given : order) {
    const int axis = checked_axis("transpose", given, layout);
    if ((named >> axis & 1) == 0) axes.push_back({layout->shape[axis], layout->strides[axis]});
    named |= std::uint64_t{1} << axis;
  }
  if (axes.size() != layout->rank() || std::ssize(order) != layout->rank())
    fail<value_error>("transpose", "the order must name each of the {} axes once", layout->rank());
  return make_view(state, {ir::intern(axes), state.view.offset});
}

array broadcast_to(const array& a, const shape& extents) {
  const recording lock;
  array_state& state = state_of("broadcast_to", a);
  const ir::layout* const layout = ir::broadcast(state.view.layout, checked_shape("broadcast_to", extents));
  if (layout == nullptr)
    fail<value_error>("broadcast_to",
                      "shape {} does not broadcast to {}; from the last axis on, each extent must be equal or 1",
                      to_string(state.shape()->shape), to_string(extents));
  return make_view(state, {layout, state.view.offset}, false);
}

view array::real() const {
  const recording lock;
  array_state& state = state_of("array::real", *this);
  return view{ir::is_complex(state.type) ? view_of_part(state, 0) : make_view(state, state.view), is_element_};
}

view array::imag() const {
  const recording lock;
  array_state& state = state_of("array::imag", *this);
  return view{ir::is_complex(state.type) ? view_of_part(state, 1) : broadcast_to(zeros_like(*this), shape()),
              is_element_};
}

}  // namespace lockstep
