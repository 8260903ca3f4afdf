#include "ir/graph/shift.hpp"

#include <algorithm>

namespace lockstep::ir {
namespace {

std::int64_t choose(bool holds, std::int64_t a, std::int64_t b) { return holds ? a : b; }
value choose(value holds, value a, value b) { return select(holds, a, b); }

/// Where it can, it takes minima and maxima, which are one instruction each.
template <class Integer>
Integer fold(boundary rule, Integer at, Integer extent, Integer zero) {
  const auto least = [](Integer a, Integer b) { return choose(a < b, a, b); };
  const auto most = [](Integer a, Integer b) { return choose(a < b, b, a); };
  const Integer last = extent - 1;
  switch (rule) {
    case boundary::edge: return least(most(at, zero), last);
    case boundary::reflect: return least(most(at, zero - at), last + last - at);
    case boundary::symmetric: return least(most(at, ~at), last + extent - at);
    case boundary::wrap: return choose(at < zero, at + extent, choose(at < extent, at, at - extent));
  }
  return at;
}

}  // namespace

std::int64_t apply_boundary(boundary rule, std::int64_t position, std::int64_t extent) {
  return fold<std::int64_t>(rule, position, extent, 0);
}

value apply_boundary(boundary rule, value position, value extent) {
  return fold(rule, position, extent, constant(position.type, 0));
}

void positions_to_offsets(const attributes& shift, int k, std::span<std::int64_t> positions) {
  const auto [extent, stride] = shift.shifted_axes->axes()[k];
  for (std::int64_t& at : positions) {
    if (at < 0 || at >= extent) at = apply_boundary(shift.boundary, at, extent);
    at *= stride;
  }
}

shift_layouts layouts_for_shift(const layout* array, std::span<const int> axes, const layout* shape) {
  axis_list origins = array->axes(), shifted;
  for (const int axis : axes) {
    shifted.push_back(origins[axis]);
    origins[axis] = {1, 0};
  }
  return {broadcast(intern(origins), shape), intern(shifted)};
}

std::optional<translation> translation_of(const graph& within, int id) {
  const node& shift = within.nodes[id];
  if (shift.code != op::shift) return std::nullopt;
  const std::span<const operand> operands = within.operands_of(id);
  const axis_list shifted = shift.attributes.shifted_axes->axes();
  axis_list array = operands[0].view.layout->axes();
  translation found{operands[0].view, std::vector<std::int64_t>(array.size()), {}};
  for (int k = 0; k < shifted.size(); ++k) {
    const operand& positions = operands[1 + k];
    if (positions.from != source::index || positions.view.moves()) return std::nullopt;
    const std::vector<std::int64_t>& strides = positions.view.layout->strides;
    const auto axis = static_cast<int>(std::ranges::find(strides, 1) - strides.begin());
    const bool counts_along_one_axis = axis < array.size() && std::ranges::count(strides, 0) == array.size() - 1;
    if (!counts_along_one_axis || array[axis].stride != 0 || std::ranges::count(found.axes, axis) > 0)
      return std::nullopt;
    array[axis] = shifted[k];
    found.amounts[axis] = -positions.view.offset;
    found.axes.push_back(axis);
  }
  found.array.layout = intern(array);
  return found;
}

}  // namespace lockstep::ir
