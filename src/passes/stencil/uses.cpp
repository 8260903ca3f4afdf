#include "passes/stencil/uses.hpp"

#include "ir/graph/shift.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace lockstep::compiler::stencil {
namespace {

using ir::op;
using ir::operand;
using ir::source;

/// The cells that take an element of the slab, also beyond those of `at`. Nothing if there is none.
std::optional<box> cells_in(const slab& written, const position& at, const box& grid) {
  box region = grid;
  for (int axis = 0; axis < std::ssize(at.indices); ++axis) {
    const auto [along, first, by] = at.indices[axis];
    const std::int64_t step = written.steps[axis], period = step / std::gcd(by, step);
    std::int64_t index = written.starts[axis];
    if (along < 0 && (first < index || first > written.last(axis) || (first - index) % step != 0)) return std::nullopt;
    if (along < 0) continue;
    const std::int64_t limit = std::min(written.last(axis), index + by * period);
    while (index <= limit && (index - first) % by != 0) index += step;
    if (index > limit) return std::nullopt;
    const std::int64_t apart = at.cells.step[along];
    region.set(along, at.cells.low[along] + (index - first) / by * apart,
               (written.last(axis) - index) / (by * period) + 1, apart * period);
  }
  return region;
}

std::vector<use> uses_of_write(const ir::graph& body, int id, const position& at, const box& grid) {
  const operand &target = body.operands_of(id)[0], &content = body.operands_of(id)[1];
  if (target.view.moves()) throw obstacle{moving_write};
  const ir::layout* const shape = body.nodes[id].shape;
  const slab written = slab_of(target.view, shape);
  const use old{body.whole(target.from, target.id), at.through({shape})};
  const std::optional<box> region = cells_in(written, at, grid);
  if (!region) return {old};
  const box replaced = region->within(at.cells);
  if (replaced.size() == 0) return {old};

  const position in_value = at.within(replaced);
  position in_slice{replaced, {}};
  for (const int axis : written.axes) {
    position::index& made = in_slice.indices.emplace_back(position::index{-1, 0});
    if (axis < 0) continue;
    const auto [along, first, by] = in_value.indices[axis];
    made = {along, (first - written.starts[axis]) / written.steps[axis], by / written.steps[axis]};
  }
  const reading read = content.from == source::scalar ? reading{} : in_slice.through(content.view);
  if (replaced == at.cells) return {{content, read}};
  return {old, {content, read, region->within(grid)}};
}

use use_of_roll(const ir::graph& body, int id, position at, const box& grid) {
  const ir::layout* const shape = body.nodes[id].shape;
  const ir::translation roll = ir::translation_of(body, id).value();
  operand rolled = body.operands_of(id)[0];
  rolled.view = roll.array;
  point rolled_by{};
  for (int axis = 0; axis < shape->rank(); ++axis) {
    const std::int64_t shift = roll.amounts[axis], length = shape->shape[axis];
    auto& [along, first, by] = at.indices[axis];
    if (shift == 0) continue;
    if (along < 0) {
      first = ((first - shift) % length + length) % length;
      continue;
    }
    if (length != grid.extent(along)) throw obstacle{"it rolls an array that is smaller than its others"};
    rolled_by[along] = first - at.cells.low[along] - shift;
    first = 0;
    at.cells.low[along] = 0;
    at.cells.high[along] = length;
  }
  return {rolled, at.through(rolled.view), {}, rolled_by == point{} ? std::nullopt : std::optional{rolled_by}};
}

/// The inside comes first, then each layer of the borders, and a corner after the layers that meet in it.
std::vector<use> uses_of_pad(const ir::graph& body, int id, const position& at, const box& grid) {
  const ir::node& node = body.nodes[id];
  const ir::boundary rule = node.attributes.boundary;
  const ir::translation pad = ir::translation_of(body, id).value();
  std::vector<std::pair<position, box>> pieces{{at, grid}};
  for (int axis = 0; axis < node.shape->rank(); ++axis) {
    const int along = at.indices[axis].along;
    const std::int64_t length = pad.array.layout->shape[axis], before = pad.amounts[axis];
    const std::int64_t after = node.shape->shape[axis] - before - length, first = at.indices[axis].first - before;
    if (along < 0) {
      for (auto& [piece, region] : pieces) piece.indices[axis].first = apply_boundary(rule, first, length);
      continue;
    }
    std::vector<std::pair<std::int64_t, std::int64_t>> stretches{{0, length}};
    for (int layer = 0; layer < before; ++layer) stretches.emplace_back(-1 - layer, -layer);
    for (int layer = 0; layer < after; ++layer) stretches.emplace_back(length + layer, length + layer + 1);
    for (const auto& [whole, region] : std::exchange(pieces, {}))
      for (const auto& [from, to] : stretches) {
        box layer = region;
        layer.low[along] = at.cells.low[along] + from - first;
        layer.high[along] = at.cells.low[along] + to - first;
        if (whole.cells.within(layer).size() == 0) continue;
        position& piece =
            pieces.emplace_back(whole.within(whole.cells.within(layer)), from == 0 ? region : layer).first;
        piece.indices[axis].first = apply_boundary(rule, piece.indices[axis].first - before, length);
      }
  }
  operand padded = body.operands_of(id)[0];
  padded.view = pad.array;
  std::vector<use> uses;
  uses.reserve(pieces.size());
  for (const auto& [piece, region] : pieces) uses.push_back({padded, piece.through(padded.view), region});
  return uses;
}

}  // namespace

bool is_pad(const ir::graph& body, int id) {
  const std::optional<ir::translation> shift = ir::translation_of(body, id);
  return shift && shift->array.layout->dense != body.nodes[id].shape;
}

bool is_short_shift(const ir::graph& body, int id) {
  const std::optional<ir::translation> shift = ir::translation_of(body, id);
  if (!shift || !shift->array.layout->is_dense()) return false;
  const bool is_roll = !is_pad(body, id);
  if (is_roll && body.nodes[id].attributes.boundary != ir::boundary::wrap) return false;
  return std::ranges::all_of(shift->axes, [&](int axis) {
    const std::int64_t length = shift->array.layout->shape[axis], before = shift->amounts[axis];
    const std::int64_t after = body.nodes[id].shape->shape[axis] - before - length;
    const std::int64_t widest = std::min<std::int64_t>(ir::widest_radius, length - 1);
    return is_roll ? std::abs(before) <= widest : std::min(before, after) >= 0 && std::max(before, after) <= widest;
  });
}

bool is_strided_sweep(const ir::graph& body, int id) {
  const ir::node& node = body.nodes[id];
  if (node.code != op::write) return false;
  const ir::view& target = body.operands_of(id)[0].view;
  const bool has_gaps = 2 * target.layout->size <= target.layout->high + target.layout->high / 2;
  const std::optional<slab> written = has_gaps && !target.moves() ? find_slab(target, node.shape) : std::nullopt;
  if (!written || std::ranges::max(written->steps) != 2) return false;
  return std::ranges::all_of(long_axes(node.shape), [&](int axis) {
    return 2 * (written->last(axis) - written->starts[axis] + 1) > node.shape->shape[axis];
  });
}

std::vector<use> uses_of(const ir::graph& body, int id, const reading& read, const box& grid) {
  const ir::node& node = body.nodes[id];
  const position at = locate(node.code == op::shift ? read.filled() : read, node.shape);
  if (node.code == op::write) return uses_of_write(body, id, at, grid);
  const auto is_strided = [](const position::index& each) { return each.by != 1; };
  if (node.code == op::shift && (!at.cells.is_filled() || std::ranges::any_of(at.indices, is_strided)))
    throw obstacle{misfit};
  if (is_pad(body, id)) return uses_of_pad(body, id, at, grid);
  if (node.code == op::shift) return {use_of_roll(body, id, at, grid)};
  std::vector<use> uses;
  for (const operand& each : body.operands_of(id))
    uses.push_back({each, each.from == source::scalar ? reading{} : at.through(each.view)});
  return uses;
}

}  // namespace lockstep::compiler::stencil
