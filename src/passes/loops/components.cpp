#include "passes/loops/components.hpp"

#include "passes/component_splitter.hpp"
#include "passes/loops/loop_site.hpp"
#include "passes/loops/loop_space.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace lockstep::compiler {
namespace {

using ir::op;
using ir::operand;
using ir::source;

/// For each state variable: whether the body writes slices of it that move, as it does of a history.
std::vector<bool> histories_of(const ir::loop& loop) {
  const std::vector<int> sliced = sliced_state(loop);
  std::vector<bool> is_history(loop.state);
  for (int id = 0; id < loop.body.size(); ++id)
    if (const int state = sliced[loop.body.place_of(id)]; state >= 0 && loop.body.operands_of(id)[0].view.moves())
      is_history[state] = true;
  return is_history;
}

struct split_loop : rewritten_loop {
  bool joins;  ///< whether the body puts some array together again, for a node that needs all of it
};

/// With a variable for each component, and every node split that can be. Histories and what the loop does not change
/// stay as they are.
std::optional<split_loop> split(const ir::loop& loop, component_axes axes) {
  const ir::graph& from = loop.body;
  std::vector<bool> can_split(from.size());
  for (int id = 0; id < from.size(); ++id) can_split[id] = axes.can_split(from, id);
  if (axes.grows_too_much(from, can_split)) return std::nullopt;

  ir::graph body;
  component_splitter splitter{from, axes, body};
  std::vector<state_part> parts;
  const std::vector<bool> is_history = histories_of(loop);
  for (int k = 0; k < loop.state; ++k) {
    const ir::view all{from.inputs[k].shape};
    if (!is_history[k] && !axes.has_few_components(all.layout)) return std::nullopt;
    is_history[k] ? splitter.keep_input(true) : splitter.split_input();
    for (const ir::view& each : is_history[k] ? std::vector{all} : axes.components_of(all)) parts.push_back({k, each});
  }
  for (int k = loop.state; k < std::ssize(from.inputs); ++k) splitter.keep_input();
  for (int id = 0; id < from.size(); ++id) can_split[id] ? splitter.split_node(id) : splitter.keep_node(id);
  for (int k = 0; k < loop.state; ++k) {
    const operand& next = from.outputs[k];
    for (const operand& each : is_history[k] ? std::vector{splitter.whole(next)} : splitter.components(next))
      body.outputs.push_back(each);
  }
  return split_loop{{with_body(loop, std::move(body)), std::move(parts)}, splitter.has_joined()};
}

/// The extents that might count components, longest first: the short ones of the loop's largest variable.
std::vector<std::int64_t> component_counts(const ir::loop& loop) {
  const std::vector<bool> is_history = histories_of(loop);
  const ir::layout* largest = ir::dense_layout(shape{});
  for (int k = 0; k < loop.state; ++k)
    if (!is_history[k] && loop.body.inputs[k].shape->size > largest->size) largest = loop.body.inputs[k].shape;
  std::vector<std::int64_t> counts;
  for (std::int64_t count = component_axes::most_components; count > 1; --count)
    if (std::ranges::count(largest->shape, count) > 0) counts.push_back(count);
  return counts;
}

std::vector<operand> replace_by(loop_site& site, const split_loop& made, const loop_division& division) {
  site.take_state(made.starts);
  return site.joined(made.starts, site.append(division));
}

std::vector<operand> replace_by_kernels_or_stencils(loop_site& site) {
  std::string obstacle = "its largest array has no short axis";
  for (const std::int64_t count : component_counts(site.loop())) {
    if (count > component_axes::largest_vector && site.is_stencil()) return {};
    const std::optional<split_loop> made = split(site.loop(), {count});
    obstacle = "its components cannot be computed apart";
    if (!made || made->joins) continue;
    std::optional<loop_division> division = site.into_kernels(made->loop);
    if (!division) division = site.into_stencils(made->loop);
    if (division) return replace_by(site, *made, *division);
    obstacle = site.obstacle();
  }
  site.decline(obstacle);
  return {};
}

/// Whether a node reduces a short axis, or takes one component of an array that has several.
bool mixes_components(const ir::graph& body, component_axes axes) {
  for (int id = 0; id < body.size(); ++id) {
    if (!axes.can_split(body, id)) continue;
    const std::int64_t count = axes.count_of(body.space_of(id));
    if (is_reduction(body.nodes[id].code) && count > axes.count_of(body.nodes[id].shape)) return true;
    for (const operand& each : body.operands_of(id)) {
      const ir::layout* const shape = each.is_array() ? body.value_of(each).shape : nullptr;
      if (shape != nullptr && axes.count_of(shape) > 1 && axes.locate(shape, each.view)) return true;
    }
  }
  return false;
}

bool fills_large_array(const ir::graph& body, component_axes axes) {
  const std::vector<bool> assembled = axes.assembled_nodes(body);
  for (int id = 0; id < body.size(); ++id)
    if (assembled[id] && body.nodes[id].shape->size > axes.count_of(body.nodes[id].shape)) return true;
  return false;
}

std::vector<operand> replace_by_replayed_loop(loop_site& site) {
  const ir::loop& loop = site.loop();
  for (const std::int64_t count : component_counts(loop)) {
    if (site.is_stencil()) break;
    const component_axes axes{count};
    // An array that is filled one component at a time costs so many passes that a join in each step still pays.
    const bool is_assembled = fills_large_array(loop.body, axes);
    if (!is_assembled && (count > component_axes::largest_vector || !mixes_components(loop.body, axes))) continue;
    const std::optional<split_loop> made = split(loop, axes);
    if (!made || (made->joins && (!is_assembled || count <= component_axes::few_components))) {
      site.decline("its components cannot be computed apart");
      continue;
    }
    std::vector<int> variables(made->loop.state);
    std::iota(variables.begin(), variables.end(), 0);
    const loop_division::piece only{variables, ir::seal(loop_of(made->loop, variables))};
    return replace_by(site, *made, {{only}, whole_state(made->loop)});
  }
  return {};
}

}  // namespace

bool split_replayed_components(computation& work, const pass_context& context) {
  return replace_loops(work, context, replace_by_replayed_loop);
}

bool split_components(computation& work, const pass_context& context) {
  return replace_loops(work, context, replace_by_kernels_or_stencils);
}

}  // namespace lockstep::compiler
