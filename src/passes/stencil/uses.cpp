#include "passes/stencil/uses.hpp"

#include "ir/graph/gather_note.hpp"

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
  operand rolled = body.operands_of(id)[0];
  rolled.view.layout = shape;
  point turned{};
  for (int axis = 0; axis < shape->rank(); ++axis) {
    const int shift = ir::roll_note::shift(body.nodes[id].detail, shape->rank() - 1 - axis);
    const std::int64_t length = shape->shape[axis];
    auto& [along, first] = at.indices[axis];
    if (shift == 0) continue;
    if (along < 0) {
      first = ((first - shift) % length + length) % length;
      continue;
    }
    if (length != grid.extent(along)) throw obstacle{"it rolls an array that is smaller than its others"};
    turned[along] = std::exchange(first, 0) - std::exchange(at.cells.low[along], 0) - shift;
    at.cells.high[along] = length;
  }
  return {rolled, at.through(rolled.view), {}, turned == point{} ? std::nullopt : std::optional{turned}};
}

/// The element of an axis that a border holds at `at`, counted from the axis's first.
std::int64_t source_of(std::int64_t at, std::int64_t length, ir::pad_note::rule how) {
  using enum ir::pad_note::rule;
  if (at >= 0 && at < length) return at;
  if (how == edge) return at < 0 ? 0 : length - 1;
  if (how == wrap) return at < 0 ? at + length : at - length;
  const int doubled = how == symmetric ? 1 : 0;
  return at < 0 ? -doubled - at : 2 * (length - 1) + doubled - at;
}

/// The inside comes first, then each layer of the borders, and a corner after the layers that meet in it.
std::vector<use> uses_of_pad(const ir::graph& body, int id, const position& at, const box& grid) {
  const ir::node& node = body.nodes[id];
  const ir::pad_note::rule how = ir::pad_note::rule_of(node.detail);
  std::vector<std::pair<position, box>> pieces{{at, grid}};
  std::vector<std::int64_t> extents;
  for (int axis = 0; axis < node.shape->rank(); ++axis) {
    const int from_last = node.shape->rank() - 1 - axis, before = ir::pad_note::before(node.detail, from_last),
              after = ir::pad_note::after(node.detail, from_last), along = at.indices[axis].along;
    const std::int64_t length = extents.emplace_back(node.shape->shape[axis] - before - after),
                       first = at.indices[axis].first - before;
    if (along < 0) {
      for (auto& [piece, region] : pieces) piece.indices[axis].first = source_of(first, length, how);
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
        piece.indices[axis].first = source_of(piece.indices[axis].first - before, length, how);
      }
  }
  operand padded = body.operands_of(id)[0];
  padded.view.layout = ir::dense_layout(lockstep::shape{extents});
  std::vector<use> uses;
  uses.reserve(pieces.size());
  for (const auto& [piece, region] : pieces) uses.push_back({padded, piece.through(padded.view), region});
  return uses;
}

}  // namespace

bool is_pad(const ir::node& node) { return node.code == op::gather && (node.detail & ir::pad_note::mark) != 0; }

std::vector<use> uses_of(const ir::graph& body, int id, const reading& read, const box& grid) {
  const ir::node& node = body.nodes[id];
  const position at = locate(read, node.shape);
  if (node.code == op::write) return uses_of_write(body, id, at, grid);
  if (is_pad(node)) return uses_of_pad(body, id, at, grid);
  if (node.code == op::gather) return {use_of_roll(body, id, at, grid)};
  std::vector<use> uses;
  for (const operand& each : body.operands_of(id))
    uses.push_back({each, each.from == source::scalar ? reading{} : at.through(each.view)});
  return uses;
}

}  // namespace lockstep::compiler::stencil
