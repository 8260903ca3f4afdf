#include "passes/stencil/uses.hpp"

#include "ir/graph/shift.hpp"

#include <algorithm>
#include <utility>

namespace lockstep::compiler::stencil {
namespace {

using ir::op;
using ir::operand;
using ir::source;

std::vector<use> uses_of_write(const ir::graph& body, int id, const position& at, const box& grid) {
  const operand &target = body.operands_of(id)[0], &content = body.operands_of(id)[1];
  if (target.view.moves()) throw obstacle{moving_write};
  const ir::layout* const shape = body.nodes[id].shape;
  const slab written = slab_of(target.view, shape);
  const use old{body.whole(target.from, target.id), at.through({shape})};

  box region = grid;
  for (int axis = 0; axis < shape->rank(); ++axis) {
    const auto [along, first] = at.indices[axis];
    const std::int64_t ahead = written.starts[axis] - first;
    if (along < 0 && (ahead > 0 || ahead + written.extents[axis] <= 0)) return {old};
    if (along < 0) continue;
    region.low[along] = at.cells.low[along] + ahead;
    region.high[along] = region.low[along] + written.extents[axis];
  }
  const box replaced = region.within(at.cells);
  if (replaced.size() == 0) return {old};

  const position in_value = at.within(replaced);
  position in_slice{replaced, {}};
  for (const int axis : written.axes)
    in_slice.indices.push_back(
        axis < 0 ? position::index{-1, 0}
                 : position::index{in_value.indices[axis].along, in_value.indices[axis].first - written.starts[axis]});
  const reading read = content.from == source::scalar ? reading{} : in_slice.through(content.view);
  if (replaced == at.cells) return {{content, read}};
  return {old, {content, read, region.within(grid)}};
}

use use_of_roll(const ir::graph& body, int id, position at, const box& grid) {
  const ir::layout* const shape = body.nodes[id].shape;
  const ir::translation roll = ir::translation_of(body, id).value();
  operand rolled = body.operands_of(id)[0];
  rolled.view = roll.array;
  point rolled_by{};
  for (int axis = 0; axis < shape->rank(); ++axis) {
    const std::int64_t shift = roll.amounts[axis], length = shape->shape[axis];
    auto& [along, first] = at.indices[axis];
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

std::vector<use> uses_of(const ir::graph& body, int id, const reading& read, const box& grid) {
  const ir::node& node = body.nodes[id];
  const position at = locate(read, node.shape);
  if (node.code == op::write) return uses_of_write(body, id, at, grid);
  if (is_pad(body, id)) return uses_of_pad(body, id, at, grid);
  if (node.code == op::shift) return {use_of_roll(body, id, at, grid)};
  std::vector<use> uses;
  for (const operand& each : body.operands_of(id))
    uses.push_back({each, each.from == source::scalar ? reading{} : at.through(each.view)});
  return uses;
}

}  // namespace lockstep::compiler::stencil
