#include "ir/piecewise.hpp"

#include <algorithm>
#include <cstdlib>
#include <limits>

namespace lockstep::ir {
namespace {

/// Each costs a GPU's thread a comparison and a choice, and the kernel two parameters.
constexpr std::size_t most_pieces = 6;

/// The function that takes i to `outer(inner(i))`.
piecewise apply_to(const piecewise& outer, const piecewise& inner) {
  piecewise made;
  for (piece left : inner) {
    while (left.length > 0) {
      const piece* found = outer.data();
      std::int64_t within = left.first;
      for (; within >= found->length; ++found) within -= found->length;
      const std::int64_t room = left.step > 0 ? found->length - 1 - within : within;
      const std::int64_t length = left.step == 0 ? left.length : std::min(left.length, room / std::abs(left.step) + 1);
      append(made, {length, found->first + within * found->step, left.step * found->step});
      left = {left.length - length, left.first + length * left.step, left.step};
    }
  }
  return made;
}

/// The view of the sequence 0, 1, 2, ... that gives each element of this shape its coordinate along one axis.
view coordinates_along(axis_list shape, int along) {
  for (int k = 0; k < shape.size(); ++k) shape[k].stride = k == along ? 1 : 0;
  return {intern(shape)};
}

}  // namespace

std::int64_t length_of(const piecewise& function) {
  std::int64_t length = 0;
  for (const piece& each : function) length += each.length;
  return length;
}

const piece& longest_piece(const piecewise& function) {
  return *std::ranges::max_element(function, {}, &piece::length);
}

void append(piecewise& function, piece next) {
  if (next.length == 0) return;
  if (!function.empty()) {
    piece& last = function.back();
    // Any step will do for a piece of one element.
    const std::int64_t step = last.length == 1 && next.length > 1 ? next.step : last.step;
    if (next.first == last.first + last.length * step && (next.length == 1 || next.step == step)) {
      last = {last.length + next.length, last.first, step};
      return;
    }
  }
  function.push_back(next);
}

std::optional<piecewise> join_axes(const piecewise& outer, const piecewise& inner) {
  if (inner.size() > 1) return std::nullopt;
  const piece row = inner[0];
  piecewise joined;
  for (const piece& each : outer) {
    if (each.length > 1 && each.step != row.step * row.length) return std::nullopt;
    joined.push_back({each.length * row.length, each.first + row.first, row.step});
  }
  return joined;
}

piecewise piecewise_view::offsets_along(int axis) const {
  const std::int64_t stride = view.layout->strides[axis];
  if (is_plain() || maps[axis].empty()) return {{view.layout->shape[axis], 0, stride}};
  piecewise offsets = maps[axis];
  for (piece& each : offsets) each = {each.length, each.first * stride, each.step * stride};
  return offsets;
}

piecewise_view make_piecewise_view(axis_list axes, std::int64_t offset, int moved_by, std::vector<piecewise> maps) {
  for (int k = 0; k < axes.size(); ++k) {
    piecewise& map = maps[k];
    if (map.empty()) continue;
    std::int64_t low = std::numeric_limits<std::int64_t>::max(), high = 0;
    for (const piece& each : map) {
      low = std::min({low, each.first, each.last()});
      high = std::max({high, each.first, each.last()});
    }
    const std::int64_t stride = axes[k].stride, usual_step = longest_piece(map).step;
    if (map.size() == 1 || stride == 0 || low == high) {
      offset += map[0].first * stride;
      axes[k] = {length_of(map), low == high ? 0 : usual_step * stride};
      map.clear();
      continue;
    }
    offset += low * stride;
    axes[k].extent = high - low + 1;
    for (piece& each : map) each = {each.length, each.first - low, each.length == 1 ? usual_step : each.step};
  }
  if (std::ranges::all_of(maps, &piecewise::empty)) maps.clear();
  return {{intern(axes), offset, moved_by}, std::move(maps)};
}

std::optional<piecewise_view> compose(const piecewise_view& outer, const piecewise_view& inner) {
  // First come the axes that `inner` does not map.
  axis_list shape = inner.view.layout->axes();
  for (int k = 0; k < std::ssize(inner.maps); ++k)
    if (!inner.maps[k].empty()) shape[k] = {length_of(inner.maps[k]), 0};
  const view unmapped = inner.is_plain() ? inner.view : view{intern(shape), inner.view.offset, inner.view.moved_by};
  const std::optional<view> start = compose(outer.view, unmapped);
  if (!start) return std::nullopt;
  if (outer.is_plain() && inner.is_plain()) return piecewise_view{*start};

  axis_list axes = start->layout->axes();
  std::int64_t offset = start->offset;
  std::vector<piecewise> maps = outer.maps;
  maps.resize(axes.size());
  std::vector<bool> is_taken(axes.size());
  for (int k = 0; k < std::ssize(inner.maps); ++k) {
    if (inner.maps[k].empty()) continue;
    const axis mapped = inner.view.layout->axes()[k];
    const std::optional<view> coordinate = compose(outer.view, coordinates_along(shape, k));
    if (!coordinate) return std::nullopt;
    const std::vector<std::int64_t>& strides = coordinate->layout->strides;
    const auto varies = [](std::int64_t stride) { return stride != 0; };
    const auto along = static_cast<int>(std::ranges::find_if(strides, varies) - strides.begin());
    if (along == axes.size()) {
      offset += rest_of_piece(inner.maps[k], coordinate->offset).first * mapped.stride;
      continue;
    }
    if (std::ranges::count_if(strides, varies) > 1 || axes[along].stride != 0 || is_taken[along]) return std::nullopt;
    piecewise coordinates = piecewise_view{*coordinate, outer.maps}.offsets_along(along);
    for (piece& each : coordinates) each.first += coordinate->offset;
    maps[along] = apply_to(inner.maps[k], coordinates);
    if (maps[along].size() > most_pieces) return std::nullopt;
    axes[along] = mapped;
    is_taken[along] = true;
  }
  return make_piecewise_view(axes, offset, start->moved_by, std::move(maps));
}

}  // namespace lockstep::ir
