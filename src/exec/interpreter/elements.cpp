#include "exec/interpreter/elements.hpp"

#include "exec/interpreter/nodes.hpp"
#include "runtime/counters.hpp"

#include <cstring>

namespace lockstep::interpreter {
namespace {

using ir::op;
using ir::operand;
using ir::source;

/// The inputs and then the nodes.
constexpr int most_places = 2 * most_element_nodes;

/// For each value, the input whose memory holds it, or -1.
using origins = std::array<std::int8_t, most_places>;

/// False if the tape is of another kind.
bool find_origins(const ir::graph& tape, const compiler::values& inputs, origins& found) {
  if (tape.size() > most_element_nodes || tape.place_count() > most_places) return false;
  for (int k = 0; k < std::ssize(inputs); ++k) found[k] = static_cast<std::int8_t>(k);
  std::uint64_t overwritten = 0;
  const auto is_gone = [&](const operand& each) { return (overwritten >> tape.place_of(each) & 1) != 0; };
  for (int id = 0; id < tape.size(); ++id) {
    const ir::node& node = tape.nodes[id];
    if ((node.code != op::write && !is_pointwise(node.code)) || ir::is_complex(node.type)) return false;
    for (const operand& each : tape.operands_of(id)) {
      if (each.from == source::index || ir::is_complex(each.type)) return false;
      if (each.is_array() && (each.view.layout->size != 1 || is_gone(each))) return false;
    }
    found[tape.place_of(id)] = -1;
    if (node.code != op::write) {
      if (node.shape->size != 1) return false;
      continue;
    }
    const int target = tape.place_of(tape.operands_of(id)[0]);
    if (found[target] < 0 || inputs[found[target]].use_count() != 1) return false;
    found[tape.place_of(id)] = found[target];
    overwritten |= std::uint64_t{1} << target;
  }
  for (const operand& each : tape.outputs)
    if (each.from != source::node || is_gone(each)) return false;
  return true;
}

void copy_element(std::byte* to, const std::byte* from, dtype type) {
  ir::with_type(type, [&]<class T>(T) { std::memmove(to, from, sizeof(T)); });
}

}  // namespace

bool interpret_elements(runtime::device& host, const ir::graph& tape, const compiler::values& inputs,
                        std::span<const ir::word> scalars, compiler::values& results) {
  // NOLINTBEGIN(*-member-init): each entry is written before it is read
  origins origin;
  std::array<std::byte*, most_places> data;
  std::array<ir::word, most_element_nodes> temporaries;
  // NOLINTEND(*-member-init)
  if (!find_origins(tape, inputs, origin)) return false;
  for (int place = 0; place < tape.place_count(); ++place)
    data[place] = origin[place] >= 0 ? inputs[origin[place]]->data()
                                     : reinterpret_cast<std::byte*>(&temporaries[place - inputs.size()]);
  // Nothing is overwritten until all is allocated.
  for (const operand& each : tape.outputs) {
    const int place = tape.place_of(each);
    results.push_back(origin[place] >= 0 ? inputs[origin[place]] : host.allocate(itemsize(each.type)));
    data[place] = results.back()->data();
  }

  const auto address_of = [&](const operand& array) {
    return data[tape.place_of(array)] + array.view.offset * ir::bytes_of(array.type);
  };
  for (int id = 0; id < tape.size(); ++id) {
    const ir::node& node = tape.nodes[id];
    const std::span<const operand> operands = tape.operands_of(id);
    operand_places places{};
    for (std::size_t k = 0; const operand& each : operands)
      places[k++] = each.is_array() ? address_of(each) : reinterpret_cast<const std::byte*>(&scalars[each.id]);
    if (node.code == op::write)
      copy_element(address_of(operands[0]), places[1], node.type);
    else if (node.code == op::cast && operands[0].type == node.type)
      copy_element(data[tape.place_of(id)], places[0], node.type);
    else
      map_block(tape, id, places, 1, data[tape.place_of(id)]);
  }
  runtime::count(runtime::counter::launches);
  runtime::count(runtime::counter::operations_interpreted, tape.size());
  return true;
}

}  // namespace lockstep::interpreter
