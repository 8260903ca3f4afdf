#include "passes/stencil/grid.hpp"

#include <algorithm>
#include <numeric>

namespace lockstep::compiler::stencil {
namespace {

std::int64_t index_of(std::int64_t element, const ir::layout* shape, int axis) {
  return shape->strides[axis] == 0 ? 0 : element / shape->strides[axis] % shape->shape[axis];
}

/// The axis of `shape` along which `count` elements lie, `stride` apart, from element `first` on, or else -1.
int axis_of_run(const ir::layout* shape, std::int64_t first, std::int64_t stride, std::int64_t count) {
  for (int axis = 0; axis < shape->rank(); ++axis) {
    const std::int64_t unit = shape->strides[axis];
    if (unit == 0 || unit > stride) continue;
    const bool fits = index_of(first, shape, axis) + (count - 1) * (stride / unit) < shape->shape[axis];
    return stride % unit == 0 && fits ? axis : -1;
  }
  return -1;
}

constexpr std::string_view no_slice = "a view runs backwards, or along no axis of its array";

}  // namespace

std::vector<int> long_axes(const ir::layout* shape) {
  std::vector<int> axes;
  for (int axis = 0; axis < shape->rank(); ++axis)
    if (shape->shape[axis] > 1) axes.push_back(axis);
  return axes;
}

void box::set(int axis, std::int64_t first, std::int64_t cells, std::int64_t apart) {
  low[axis] = first;
  high[axis] = cells > 0 ? first + (cells - 1) * apart + 1 : first;
  step[axis] = cells > 1 ? apart : 1;
}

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
    if (step[axis] == 1 && other.step[axis] == 1) continue;
    const std::int64_t apart = std::lcm(step[axis], other.step[axis]), limit = both.low[axis] + apart;
    std::int64_t first = both.low[axis];
    while (first < limit && !(has(axis, first) && other.has(axis, first))) ++first;
    both.set(axis, first, first < limit ? (both.high[axis] - first + apart - 1) / apart : 0, apart);
  }
  return both;
}

bool box::fills_most_of(const box& grid) const {
  return std::ranges::all_of(std::array{z_axis, y_axis, x_axis},
                             [&](int axis) { return 2 * extent(axis) > grid.extent(axis); });
}

std::int64_t reading::at(const point& cell) const {
  std::int64_t element = first;
  for (int axis = 0; axis < grid_rank; ++axis)
    element += strides[axis] * (cell[axis] / cells.step[axis] - cells.low[axis] / cells.step[axis]);
  return element;
}

reading reading::filled() const {
  reading all{cells.filled(), first};
  for (int axis = 0; axis < grid_rank; ++axis) {
    if (strides[axis] % cells.step[axis] != 0) return *this;
    all.strides[axis] = strides[axis] / cells.step[axis];
  }
  return all;
}

bool reading::extends_to(const reading& other) const {
  std::int64_t element = first;
  for (int axis = 0; axis < grid_rank; ++axis) {
    const std::int64_t step = cells.step[axis], way = strides[axis] * (other.cells.low[axis] - cells.low[axis]);
    const bool keeps_pace = other.strides[axis] * step == strides[axis] * other.cells.step[axis];
    if (way % step != 0 || (other.cells.extent(axis) > 1 && !keeps_pace)) return false;
    element += way / step;
  }
  return element == other.first;
}

position position::within(const box& part) const {
  position smaller{part, indices};
  for (index& each : smaller.indices) {
    if (each.along < 0) continue;
    each.first += each.by * ((part.low[each.along] - cells.low[each.along]) / cells.step[each.along]);
    if (part.extent(each.along) == 1)
      each = {-1, each.first};
    else
      each.by *= part.step[each.along] / cells.step[each.along];
  }
  return smaller;
}

reading position::through(const ir::view& view) const {
  reading read{cells, view.offset};
  for (std::size_t axis = 0; axis < indices.size(); ++axis) {
    const auto [along, first, by] = indices[axis];
    read.first += first * view.layout->strides[axis];
    if (along >= 0) read.strides[along] = by * view.layout->strides[axis];
  }
  return read;
}

position locate(const reading& read, const ir::layout* shape) {
  position found{read.cells, {}};
  for (int axis = 0; axis < shape->rank(); ++axis) found.indices.push_back({-1, index_of(read.first, shape, axis)});
  for (int along = 0; along < grid_rank; ++along) {
    if (read.strides[along] == 0) continue;
    const int axis = axis_of_run(shape, read.first, read.strides[along], read.cells.count(along));
    if (axis < 0 || found.indices[axis].along >= 0) throw obstacle{no_slice};
    found.indices[axis].along = along;
    found.indices[axis].by = read.strides[along] / shape->strides[axis];
  }
  return found;
}

std::optional<slab> find_slab(const ir::view& view, const ir::layout* shape) {
  const std::vector<std::int64_t> ones(shape->rank(), 1);
  slab found{{}, ones, ones, {}};
  for (int axis = 0; axis < shape->rank(); ++axis) found.starts.push_back(index_of(view.offset, shape, axis));
  for (const ir::axis each : view.layout->axes()) {
    const int axis = each.extent == 1 ? -1 : axis_of_run(shape, view.offset, each.stride, each.extent);
    found.axes.push_back(axis);
    if (each.extent == 1) continue;
    if (axis < 0 || found.extents[axis] > 1) return std::nullopt;
    found.extents[axis] = each.extent;
    found.steps[axis] = each.stride / shape->strides[axis];
  }
  return found;
}

slab slab_of(const ir::view& view, const ir::layout* shape) {
  std::optional<slab> found = find_slab(view, shape);
  if (!found) throw obstacle{no_slice};
  if (std::ranges::any_of(found->steps, [](std::int64_t step) { return step > widest_step; }))
    throw obstacle{"a slice has a step of over 16"};
  return *std::move(found);
}

}  // namespace lockstep::compiler::stencil
