#include "ir/graph/print.hpp"

#include "ir/graph/source_lines.hpp"

#include <fmt/format.h>

namespace lockstep::ir {
namespace {

std::string_view name_of(boundary rule) {
  switch (rule) {
    case boundary::edge: return "edge";
    case boundary::reflect: return "reflect";
    case boundary::symmetric: return "symmetric";
    case boundary::wrap: return "wrap";
  }
  return {};
}

std::string text_of(value_type value) {
  return fmt::format("{}{}", to_string(value.type), to_string(value.shape->shape));
}

std::string text_of(const layout& shown) {
  return fmt::format("{} strides {}", to_string(shown.shape), to_string(shape{shown.strides}));
}

std::string text_of(const graph& within, const operand& each) {
  if (each.from == source::scalar) return fmt::format("${}", each.id);
  std::string text =
      each.from == source::index ? "index" : fmt::format("{}{}", each.from == source::node ? "%" : "in", each.id);
  const bool names_a_call = each.view.layout == nullptr;
  if (names_a_call || (each.is_array() && each.view.is_whole(within.value_of(each).shape))) return text;
  text += '[' + text_of(*each.view.layout);
  if (each.view.offset != 0) text += fmt::format(" from {}", each.view.offset);
  if (each.view.moves()) text += fmt::format(" moved by ${}", each.view.moved_by);
  return text + ']';
}

std::string text_of(const graph& within, std::span<const operand> operands) {
  std::vector<std::string> parts;
  for (const operand& each : operands) parts.push_back(text_of(within, each));
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::string text_of(const graph& shown, const std::string& indent);

std::string text_of(const loop& shown, const std::string& indent) {
  std::string text = fmt::format(" {}state {}", shown.conditional ? "conditional, " : "", shown.state);
  text += shown.is_replayed() ? ", replayed" : fmt::format(", one kernel over {}", to_string(shown.space->shape));
  for (std::size_t k = 0; k < shown.scalars.size(); ++k)
    if (shown.scalars[k].changes())
      text += fmt::format(", ${} {}", k, shown.scalars[k].is_tabled ? "tabled" : "affine");
  return fmt::format("{}: {}", text, text_of(shown.body, indent));
}

std::string attributes_of(const graph& within, int id, const std::string& indent) {
  const node& each = within.nodes[id];
  if (each.code == op::loop) return text_of(within.loop_of(id), indent);
  if (each.code == op::routine) return ' ' + to_string(within.routine_of(id));
  if (each.code == op::result) return fmt::format(" number {}", each.index);
  if (each.code == op::shift)
    return fmt::format(" {} along {}", name_of(each.attributes.boundary), text_of(*each.attributes.shifted_axes));
  if (!is_reduction(each.code)) return {};
  std::vector<int> axes;
  for (int axis = 0; axis < max_rank; ++axis)
    if ((each.attributes.reduced_axes >> axis & 1) != 0) axes.push_back(axis);
  return fmt::format(" axes ({})", fmt::join(axes, ", "));
}

std::string text_of(const graph& shown, const std::string& indent) {
  std::vector<std::string> inputs;
  for (const value_type each : shown.inputs) inputs.push_back(fmt::format("in{}: {}", inputs.size(), text_of(each)));
  std::string text = fmt::format("graph({}) {{\n", fmt::join(inputs, ", "));
  const std::string inside = indent + "  ";
  for (int id = 0; id < shown.size(); ++id) {
    const node& each = shown.nodes[id];
    text += fmt::format("{}%{}{} = {}({}){}", inside, id, has_results(each.code) ? "" : ": " + text_of(each.value()),
                        info(each.code).name, text_of(shown, shown.operands_of(id)), attributes_of(shown, id, inside));
    text += each.line == 0 ? "\n" : fmt::format("  # {}\n", source_line_of(shown, id));
  }
  return fmt::format("{}{}return {}\n{}}}", text, inside, text_of(shown, shown.outputs), indent);
}

}  // namespace

std::string to_string(const graph& shown) { return text_of(shown, "") + '\n'; }

}  // namespace lockstep::ir
