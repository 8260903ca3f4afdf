// Views that move, add, drop or reverse axes.
#include "numpy/shapes/tools.hpp"
#include "trace/recorder.hpp"

#include <algorithm>

namespace lockstep {

using namespace arrays;

shape broadcast_shapes(const std::vector<shape>& shapes) {
  constexpr const char* call = "broadcast_shapes";
  const recording lock;
  const ir::layout* common = ir::dense_layout(shape{});
  for (const shape& each : shapes) common = common_shape(call, common, checked_shape(call, each));
  return common->shape;
}

std::vector<array> broadcast_arrays(const std::vector<array>& list) {
  std::vector<shape> shapes;
  for (const array& each : list) shapes.push_back(each.shape());
  const shape common = broadcast_shapes(shapes);
  std::vector<array> views;
  for (const array& each : list) views.push_back(each.shape() == common ? each : broadcast_to(each, common));
  return views;
}

array moveaxis(const array& a, const axes& from, const axes& to) {
  const std::vector<int> sources = axes_among("moveaxis", a.ndim(), from),
                         places = axes_among("moveaxis", a.ndim(), to);
  if (sources.size() != places.size())
    fail<value_error>("moveaxis", "{} axes cannot move to {} places; give one for each", sources.size(), places.size());
  std::vector<int> order(a.ndim(), -1);
  for (std::size_t k = 0; k < sources.size(); ++k) order[places[k]] = sources[k];
  for (int axis = 0; axis < a.ndim(); ++axis)
    if (std::ranges::count(sources, axis) == 0) *std::ranges::find(order, -1) = axis;
  return transpose(a, order);
}

array rollaxis(const array& a, int axis, int start) {
  const int from = axis_of("rollaxis", a, axis), before = start == a.ndim() ? start : axis_of("rollaxis", a, start);
  return moveaxis(a, from, from < before ? before - 1 : before);
}

array swapaxes(const array& a, int first, int second) {
  const recording lock;
  array_state& state = state_of("swapaxes", a);
  const int one = axis_of("swapaxes", a, first), other = axis_of("swapaxes", a, second);
  ir::axis_list strided = state.view.layout->axes();
  std::swap(strided[one], strided[other]);
  return make_view(state, {ir::intern(strided), state.view.offset});
}

array matrix_transpose(const array& a) {
  require_rank("matrix_transpose", a, 2);
  return swapaxes(a, -2, -1);
}

array expand_dims(const array& a, const axes& at) {
  if (is_all(at)) fail<value_error>("expand_dims", "name the positions of the new axes");
  std::vector<int> added =
      axes_among("expand_dims", a.ndim() + static_cast<int>(detail::access::state(at)->size()), at);
  std::ranges::sort(added);
  std::vector<std::int64_t> extents = extents_of(a);
  for (const int axis : added) extents.insert(extents.begin() + axis, 1);
  return reshape(a, extents);
}

array squeeze(const array& a, const axes& which) {
  std::vector<int> dropped = axes_among("squeeze", a.ndim(), which);
  std::ranges::sort(dropped, std::greater{});
  std::vector<std::int64_t> extents = extents_of(a);
  for (const int axis : dropped) {
    if (extents[axis] == 1)
      extents.erase(extents.begin() + axis);
    else if (!is_all(which))
      fail<value_error>("squeeze", "axis {} of shape {} does not have extent 1", axis, to_string(a.shape()));
  }
  return reshape(a, extents);
}

array atleast_1d(const array& a) { return a.ndim() >= 1 ? a : expand_dims(a); }
array atleast_2d(const array& a) { return a.ndim() >= 2 ? a : expand_dims(atleast_1d(a)); }
array atleast_3d(const array& a) { return a.ndim() >= 3 ? a : expand_dims(atleast_2d(a), 2); }

array flip(const array& a, const axes& along) {
  const recording lock;
  array_state& state = state_of("flip", a);
  ir::axis_list strided = state.view.layout->axes();
  std::int64_t offset = state.view.offset;
  for (const int axis : axes_among("flip", strided.size(), along)) {
    offset += (strided[axis].extent - 1) * strided[axis].stride;
    strided[axis].stride = -strided[axis].stride;
  }
  return make_view(state, {ir::intern(strided), offset});
}

array flipud(const array& a) {
  require_rank("flipud", a, 1);
  return flip(a, 0);
}

array fliplr(const array& a) {
  require_rank("fliplr", a, 2);
  return flip(a, 1);
}

array rot90(const array& a, int turns, int from, int to) {
  require_rank("rot90", a, 2);
  const std::vector<int> plane = axes_among("rot90", a.ndim(), {from, to});
  switch (turns & 3) {
    case 0: return a(ellipsis);
    case 1: return swapaxes(flip(a, plane[1]), from, to);
    case 2: return flip(a, plane);
    default: return swapaxes(flip(a, plane[0]), from, to);
  }
}

array slice_along_axis(const array& a, const slice& part, int axis) {
  const int sliced = axis_of("slice_along_axis", a, axis);
  if (sliced == a.ndim() - 1) return a(ellipsis, part);
  return sliced == 0 ? array{a(part)} : swapaxes(swapaxes(a, 0, sliced)(part), 0, sliced);
}

array diagonal(const array& a, std::int64_t offset, int row_axis, int column_axis) {
  require_rank("diagonal", a, 2);
  const recording lock;
  array_state& state = state_of("diagonal", a);
  const ir::axis_list strided = state.view.layout->axes();
  const std::vector<int> plane = axes_among("diagonal", strided.size(), {row_axis, column_axis});
  const ir::axis rows = strided[plane[0]], columns = strided[plane[1]];
  offset = std::clamp(offset, -rows.extent, columns.extent);
  const std::int64_t row = std::max<std::int64_t>(-offset, 0), column = std::max<std::int64_t>(offset, 0);
  ir::axis_list kept;
  for (int axis = 0; axis < strided.size(); ++axis)
    if (axis != plane[0] && axis != plane[1]) kept.push_back(strided[axis]);
  kept.push_back({std::min(rows.extent - row, columns.extent - column), rows.stride + columns.stride});
  return make_view(state, {ir::intern(kept), state.view.offset + row * rows.stride + column * columns.stride});
}

}  // namespace lockstep
