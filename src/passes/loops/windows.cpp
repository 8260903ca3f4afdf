#include "passes/loops/windows.hpp"

#include "ir/graph/shift.hpp"
#include "passes/loops/loop_site.hpp"
#include "passes/loops/loop_space.hpp"
#include "passes/stencil/grid.hpp"
#include "passes/stencil/shapes.hpp"

#include <algorithm>
#include <numeric>

namespace lockstep::compiler {
namespace {

using ir::op;
using ir::operand;
using stencil::slab;

/// Operand `k` of a node, which views a version of the array.
struct use {
  int node, k;
  slab part;
};

/// Nothing unless each is a slice that stays where it is.
std::optional<std::vector<use>> uses_of(const ir::loop& loop, const std::vector<int>& sliced, int state) {
  const ir::graph& body = loop.body;
  const auto is_version = [&](const operand& each) { return each.is_array() && sliced[body.place_of(each)] == state; };
  if (std::ranges::count_if(body.outputs, is_version) != 1) return std::nullopt;
  std::vector<use> uses;
  for (int id = 0; id < body.size(); ++id)
    for (int k = 0; k < body.nodes[id].count; ++k) {
      const operand& each = body.operands_of(id)[k];
      const op code = body.nodes[id].code;
      if (code == op::result || !is_version(each)) continue;
      const bool takes_a_slice = is_pointwise(code) || code == op::write || ir::translation_of(body, id);
      if (!takes_a_slice || each.view.moves()) return std::nullopt;
      std::optional<slab> part = stencil::find_slab(stencil::reach_of(body, id, k), body.inputs[state].shape);
      if (!part) return std::nullopt;
      uses.push_back({id, k, *std::move(part)});
    }
  return uses;
}

/// The smallest slab that holds them all.
slab around(std::span<const use> uses) {
  slab window = uses[0].part;
  for (int axis = 0; axis < std::ssize(window.starts); ++axis) {
    std::int64_t first = window.starts[axis], last = first, step = 0;
    for (const use& each : uses) {
      step = std::gcd(step, each.part.starts[axis] - window.starts[axis]);
      if (each.part.extents[axis] > 1) step = std::gcd(step, each.part.steps[axis]);
      first = std::min(first, each.part.starts[axis]);
      last = std::max(last, each.part.last(axis));
    }
    window.starts[axis] = first;
    window.steps[axis] = std::max<std::int64_t>(step, 1);
    window.extents[axis] = (last - first) / window.steps[axis] + 1;
  }
  return window;
}

ir::view view_of(const slab& window, const ir::layout* whole) {
  ir::axis_list axes;
  std::int64_t offset = 0;
  for (int axis = 0; axis < whole->rank(); ++axis) {
    axes.push_back({window.extents[axis], window.steps[axis] * whole->strides[axis]});
    offset += window.starts[axis] * whole->strides[axis];
  }
  return {ir::intern(axes), offset};
}

/// Makes a use view the dense copy of the window, whose shape is `copy`.
void redirect(ir::graph& body, const use& each, const slab& window, const ir::layout* copy) {
  ir::node& node = body.nodes[each.node];
  ir::view& view = body.operands[node.first + each.k].view;
  const std::optional<ir::translation> shift = ir::translation_of(body, each.node);
  ir::axis_list axes = (shift ? shift->array : view).layout->axes();
  for (int k = 0; k < axes.size(); ++k)
    if (const int axis = each.part.axes[k]; axis >= 0)
      axes[k].stride = each.part.steps[axis] / window.steps[axis] * copy->strides[axis];
  view = {ir::intern(axes)};
  for (int axis = 0; axis < copy->rank(); ++axis)
    view.offset += (each.part.starts[axis] - window.starts[axis]) / window.steps[axis] * copy->strides[axis];
  if (node.code == op::write && each.k == 0) node.shape = copy;
  if (!shift) return;
  const ir::shift_layouts layouts = ir::layouts_for_shift(view.layout, shift->axes, node.shape);
  view.layout = layouts.origins;
  node.attributes.shifted_axes = layouts.shifted_axes;
}

std::vector<operand> replace_by_windows(loop_site& site) {
  const std::vector<int> sliced = sliced_state(site.loop());
  if (std::ranges::max(sliced) < 0) return {};
  ir::loop loop = stencil::in_shape_of_views(site.loop()).value_or(site.loop());
  ir::graph& body = loop.body;
  std::vector<state_part> parts = whole_state(site.loop());
  std::vector<int> narrowed;
  for (int k = 0; k < loop.state; ++k) {
    const std::optional<std::vector<use>> uses = sliced[k] == k ? uses_of(loop, sliced, k) : std::nullopt;
    if (!uses) continue;
    const slab window = around(*uses);
    const ir::layout* const whole = body.inputs[k].shape;
    const ir::view view = view_of(window, whole);
    if (view.layout->size == whole->size) continue;
    // A large window is worth its two copies only if the loop would be replayed without them.
    if (2 * view.layout->size > whole->size && (site.is_stencil() || site.into_stencils(site.loop()))) continue;
    for (const use& each : *uses) redirect(body, each, window, view.layout->dense);
    body.inputs[k].shape = body.outputs[k].view.layout = view.layout->dense;
    parts[k].view = view;
    narrowed.push_back(k);
  }
  const std::optional<loop_division> division = narrowed.empty() ? std::nullopt : site.into_stencils(loop);
  if (!division) {
    site.decline(narrowed.empty() ? "it uses most of each array" : site.obstacle());
    return {};
  }
  const std::vector<operand> starts = site.arrays();
  site.take_state(parts);
  std::vector<operand> results = site.append(*division);
  for (const int k : narrowed) {
    operand target = starts[k];
    target.view = parts[k].view;
    results[k] = site.graph().compute(op::write, site.loop().body.inputs[k], std::array{target, results[k]});
  }
  return results;
}

}  // namespace

bool copy_out_windows(computation& work, const pass_context& context) {
  return replace_loops(work, context, replace_by_windows);
}

}  // namespace lockstep::compiler
