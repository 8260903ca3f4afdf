#include "codegen/lower.hpp"

#include "ir/graph/shift.hpp"

#include <utility>

namespace lockstep::compiler {

using ir::element;
using ir::op;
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

element lowering::read_position(operand_read each) {
  if (each.from != source::index || each.at.view.moves()) return read(each);
  const value first = constant(each.type, std::exchange(each.at.view.offset, 0));
  return read(each).re + first;
}

element lowering::read(const operand_read& each) {
  if (each.from == source::scalar) return writer_.scalar(each.id, each.type);
  if (each.from == source::index) return writer_.load_piecewise(-1, each.at, each.type);
  if (each.from == source::input || (fused_.group_of[each.id] >= 0 && fused_.group_of[each.id] != group_))
    return writer_.load_piecewise(graph_.place_of(each.operand()), each.at, each.type);
  if (const auto known = computed_.find(each); known != computed_.end()) return known->second;
  const element result = evaluate(each);
  computed_.emplace(each, result);
  return result;
}

element lowering::evaluate(const operand_read& elements) {
  const ir::node& node = graph_.nodes[elements.id];
  const std::vector<operand_read> reads = reads_for(graph_, elements).value();
  std::vector<element> in;
  if (has_table(graph_, elements.id)) {
    for (const operand_read& each : std::span{reads}.subspan(1))
      in.push_back(node.code == op::shift ? read_position(each) : read(each));
    return writer_.load_piecewise(graph_.place_of(reads[0].operand()), reads[0].at, node.type, offset_of(node, in));
  }
  for (const operand_read& each : reads) in.push_back(read(each));
  if (node.code != op::shift && node.code != op::write) return ir::info(node.code).meaning(in, node.type);
  if (in.size() == 1) return in[0];
  in[0] = in[0].re != 0;
  return ir::info(op::where).meaning(in, node.type);
}

}  // namespace lockstep::compiler
