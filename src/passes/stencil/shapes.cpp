#include "passes/stencil/shapes.hpp"

#include "ir/graph/shift.hpp"
#include "passes/stencil/grid.hpp"

#include <algorithm>

namespace lockstep::compiler::stencil {
namespace {

using ir::op;
using ir::operand;
using ir::source;

bool takes_slices(op code) { return is_elementwise(code) || code == op::write; }

bool is_flat(const ir::layout* shape, std::int64_t size) { return shape->size == size && long_axes(shape).size() == 1; }

/// The shape of `size` elements whose strides are those of the view, divided by `unit`, and 1.
const ir::layout* shape_with_strides(const ir::layout* view, std::int64_t unit, std::int64_t size) {
  std::vector<std::int64_t> strides, extents;
  for (const int axis : long_axes(view)) strides.push_back(view->strides[axis] / unit);
  strides.push_back(1);
  std::ranges::sort(strides, std::greater{});
  for (const std::int64_t stride : strides) {
    if (stride <= 0 || size % stride != 0) return nullptr;
    if (size > stride) extents.push_back(size / stride);
    size = stride;
  }
  return ir::dense_layout(shape{extents});
}

/// A shape of which all views of the values of this size are slices, those of a whole flat array aside.
const ir::layout* shape_for(const ir::loop& loop, const ir::layout* own) {
  const ir::graph& body = loop.body;
  std::vector<ir::view> views;
  for (int id = 0; id < body.size(); ++id)
    for (int k = 0; k < body.nodes[id].count && takes_slices(body.nodes[id].code); ++k) {
      const operand& each = body.operands_of(id)[k];
      const bool is_constant = each.from == source::input && each.id >= loop.state;
      if (!each.is_array() || is_constant || each.view.moves()) continue;
      if (body.value_of(each).shape->size == own->size && !is_flat(each.view.layout, own->size))
        views.push_back(reach_of(body, id, k));
    }
  const auto fits = [&](const ir::layout* shape) {
    return shape != nullptr &&
           std::ranges::all_of(views, [&](const ir::view& each) { return find_slab(each, shape).has_value(); });
  };
  if (fits(own)) return own;
  const ir::layout* const largest =
      std::ranges::max(views, {}, [](const ir::view& each) { return each.layout->size; }).layout;
  for (const std::int64_t unit : {1, 2})
    if (const ir::layout* const shape = shape_with_strides(largest, unit, own->size); fits(shape)) return shape;
  return own;
}

/// Lets a node work over `to`, unless one of its views cannot take that shape.
bool work_over(ir::graph& body, int id, const ir::layout* to) {
  ir::node& node = body.nodes[id];
  const std::span<operand> operands = std::span{body.operands}.subspan(node.first, node.count);
  const auto can_follow = [&](const operand& each) {
    return each.from == source::scalar || ir::reshape(each.view.layout, to) != nullptr;
  };
  if (!std::ranges::all_of(operands, can_follow)) return false;
  for (operand& each : operands)
    if (each.from != source::scalar) each.view.layout = ir::reshape(each.view.layout, to);
  if (is_reduction(node.code))
    node.attributes.reduced_axes = static_cast<std::uint32_t>((std::uint64_t{1} << to->rank()) - 1);
  else if (node.code != op::write)
    node.shape = to;
  return true;
}

/// Gives the shape `to` to what has the shape `from`, or is flat and as large. Returns whether there was any.
bool relabel(ir::loop& loop, const ir::layout* from, const ir::layout* to) {
  ir::graph& body = loop.body;
  const auto is_due = [&](const ir::layout* shape) {
    return shape != nullptr && shape != to && (shape == from || is_flat(shape, to->size));
  };
  bool changed = false;
  const auto rename = [&](const ir::layout*& shape) {
    if (!is_due(shape)) return;
    shape = to;
    changed = true;
  };
  for (int k = 0; k < loop.state; ++k) rename(body.inputs[k].shape);
  for (int id = 0; id < body.size(); ++id) {
    ir::node& node = body.nodes[id];
    if (node.code == op::write || node.code == op::result) rename(node.shape);
    const bool is_total = is_reduction(node.code) && node.shape->size == 1;
    if ((is_pointwise(node.code) || node.code == op::write || is_total) && is_due(body.space_of(id)))
      changed = work_over(body, id, to) || changed;
  }
  for (operand& each : body.outputs) each = body.whole(each.from, each.id);
  return changed;
}

}  // namespace

ir::view reach_of(const ir::graph& body, int id, int k) {
  const std::optional<ir::translation> shift = k == 0 ? ir::translation_of(body, id) : std::nullopt;
  const ir::view view = shift ? shift->array : body.operands_of(id)[k].view;
  if (ir::distinct_elements(*view.layout) == view.layout->size) return view;
  ir::axis_list axes = view.layout->axes();
  for (ir::axis& each : axes)
    if (each.stride == 0) each.extent = 1;
  return {ir::intern(axes), view.offset, view.moved_by};
}

std::optional<ir::loop> in_shape_of_views(const ir::loop& loop) {
  ir::loop made = loop;
  bool changed = false;
  std::vector<const ir::layout*> done;
  for (int k = 0; k < loop.state; ++k) {
    const ir::layout* const own = made.body.inputs[k].shape;
    if (own->size < 2 || std::ranges::count(done, own) > 0 || std::ranges::count(loop.logs, k) > 0) continue;
    done.push_back(shape_for(made, own));
    changed = relabel(made, own, done.back()) || changed;
  }
  if (!changed) return std::nullopt;
  return made;
}

}  // namespace lockstep::compiler::stencil
