#include "codegen/lower.hpp"

#include "ir/graph/shift.hpp"

#include <utility>

namespace lockstep::compiler {

using ir::element;
using ir::op;
using ir::operand;
using ir::source;
using ir::value;

value lowering::constant(dtype type, std::int64_t number) {
  constants_.push_back(ir::word_as(type, number));
  return writer_.scalar(~static_cast<int>(constants_.size() - 1), type);
}

value lowering::offset_of(const ir::node& lookup, std::span<const element> in) {
  if (lookup.code == op::gather) return in[0].re;
  value offset;
  for (std::size_t k = 0; const ir::axis along : lookup.attributes.shifted_axes->axes()) {
    const value position = in[k].re;
    value step = apply_boundary(lookup.attributes.boundary, position, constant(position.type, along.extent));
    if (along.stride != 1) step = step * constant(position.type, along.stride);
    offset = k++ == 0 ? step : offset + step;
  }
  return offset;
}

element lowering::read_position(operand each) {
  if (each.from != source::index || each.view.moves()) return read(each);
  const value first = constant(each.type, std::exchange(each.view.offset, 0));
  return read(each).re + first;
}

element lowering::read(const operand& each) {
  if (each.from == source::scalar) return writer_.scalar(each.id, each.type);
  if (each.from == source::index) return writer_.load(-1, each.view, each.type);
  if (each.from == source::input || (fused_.group_of[each.id] >= 0 && fused_.group_of[each.id] != group_))
    return writer_.load(graph_.place_of(each), each.view, each.type);

  const std::tuple key{each.id, each.view.layout, each.view.offset};
  if (const auto known = computed_.find(key); known != computed_.end()) return known->second;
  const auto at_these_places = [&](operand inner) {
    if (inner.from != source::scalar) inner.view = *ir::compose(each.view, inner.view);
    return inner;
  };
  const ir::node& node = graph_.nodes[each.id];
  const std::span<const operand> operands = graph_.operands_of(each.id);
  std::vector<element> in;
  for (const operand& inner : operands.subspan(is_lookup(node.code) ? 1 : 0))
    in.push_back(node.code == op::shift ? read_position(at_these_places(inner)) : read(at_these_places(inner)));
  const element result = is_lookup(node.code)
                             ? writer_.load(graph_.place_of(operands[0]), at_these_places(operands[0]).view, each.type,
                                            offset_of(node, in))
                             : ir::info(node.code).meaning(in, each.type);
  computed_[key] = result;
  return result;
}

}  // namespace lockstep::compiler
