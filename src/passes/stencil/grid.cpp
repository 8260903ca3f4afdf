#include "passes/stencil/grid.hpp"

#include <algorithm>

namespace lockstep::compiler::stencil {
namespace {

std::int64_t index_of(std::int64_t element, const ir::layout* shape, int axis) {
  return shape->strides[axis] == 0 ? 0 : element / shape->strides[axis] % shape->shape[axis];
}

/// The axis of `shape` along which `count` elements lie, `stride` apart, from element `first` on.
int axis_of_run(const ir::layout* shape, std::int64_t first, std::int64_t stride, std::int64_t count) {
  const auto axis = static_cast<int>(std::ranges::find(shape->strides, stride) - shape->strides.begin());
  if (axis == shape->rank() || stride == 0 || index_of(first, shape, axis) + count > shape->shape[axis])
    throw obstacle{"a slice has a step other than 1, or an array is reshaped"};
  return axis;
}

constexpr std::string_view overlapping = "a view holds an element more than once";

}  // namespace

std::int64_t box::size() const {
  std::int64_t cells = 1;
  for (int axis = 0; axis < grid_rank; ++axis) cells *= std::max<std::int64_t>(extent(axis), 0);
  return cells;
}

box box::within(const box& other) const {
  box both;
  for (int axis = 0; axis < grid_rank; ++axis) {
    both.low[axis] = std::max(low[axis], other.low[axis]);
    both.high[axis] = std::min(high[axis], other.high[axis]);
  }
  return both;
}

bool box::fills_most_of(const box& grid) const {
  return std::ranges::all_of(std::array{z_axis, y_axis, x_axis},
                             [&](int axis) { return 2 * extent(axis) > grid.extent(axis); });
}

std::int64_t reading::at(const point& cell) const {
  std::int64_t element = first;
  for (int axis = 0; axis < grid_rank; ++axis) element += strides[axis] * (cell[axis] - cells.low[axis]);
  return element;
}

bool reading::extends_to(const reading& other) const {
  for (int axis = 0; axis < grid_rank; ++axis)
    if (other.cells.extent(axis) > 1 && other.strides[axis] != strides[axis]) return false;
  return at(other.cells.low) == other.first;
}

position position::within(const box& part) const {
  position smaller{part, indices};
  for (index& each : smaller.indices) {
    if (each.along < 0) continue;
    each.first += part.low[each.along] - cells.low[each.along];
    if (part.extent(each.along) == 1) each.along = -1;
  }
  return smaller;
}

reading position::through(const ir::view& view) const {
  reading read{cells, view.offset};
  for (std::size_t axis = 0; axis < indices.size(); ++axis) {
    read.first += indices[axis].first * view.layout->strides[axis];
    if (indices[axis].along >= 0) read.strides[indices[axis].along] = view.layout->strides[axis];
  }
  return read;
}

position locate(const reading& read, const ir::layout* shape) {
  position found{read.cells, {}};
  for (int axis = 0; axis < shape->rank(); ++axis) found.indices.push_back({-1, index_of(read.first, shape, axis)});
  for (int along = 0; along < grid_rank; ++along) {
    if (read.strides[along] == 0) continue;
    int& taken = found.indices[axis_of_run(shape, read.first, read.strides[along], read.cells.extent(along))].along;
    if (taken >= 0) throw obstacle{overlapping};
    taken = along;
  }
  return found;
}

slab slab_of(const ir::view& view, const ir::layout* shape) {
  slab found{{}, std::vector<std::int64_t>(shape->rank(), 1), {}};
  for (int axis = 0; axis < shape->rank(); ++axis) found.starts.push_back(index_of(view.offset, shape, axis));
  for (const ir::axis each : view.layout->axes()) {
    const int axis = each.extent == 1 ? -1 : axis_of_run(shape, view.offset, each.stride, each.extent);
    found.axes.push_back(axis);
    if (axis < 0) continue;
    if (found.extents[axis] > 1) throw obstacle{overlapping};
    found.extents[axis] = each.extent;
  }
  return found;
}

}  // namespace lockstep::compiler::stencil
