#include "passes/cost_model.hpp"

#include <algorithm>

namespace lockstep::compiler {
namespace {

using ir::prim;

/// The sum of `measure(graph, id)` over the operations that a node stands for, each as often as it runs.
template <class Measure>
double over_iterations(const ir::graph& graph, std::span<const ir::word> scalars, int id, Measure measure) {
  if (graph.nodes[id].code != ir::op::loop) return graph.nodes[id].code == ir::op::result ? 0 : measure(graph, id);
  const ir::loop& loop = graph.loop_of(id);
  std::vector<ir::word> own;
  for (const ir::operand& each : loop.scalars_among(graph.operands_of(id))) own.push_back(scalars[each.id]);
  double iteration = 0;
  for (int inner = 0; inner < loop.body.size(); ++inner) iteration += over_iterations(loop.body, own, inner, measure);
  return iteration * static_cast<double>(weight_of(graph, scalars, id)) / std::max(loop.body.size(), 1);
}

/// Comparisons and conversions take the same units as arithmetic does.
bool computes_in_float64(const ir::program& code, const ir::instruction& each) {
  const bool computes = (each.code >= prim::add && each.code <= prim::less_equal) || each.code == prim::convert;
  return computes && (each.type == float64 || code.code[each.in[0]].type == float64);
}

int cost_of(const ir::instruction& each) {
  thread_local ir::program alone;  // kept, since this is on the path of a launch
  alone.code.assign(1, each);
  return alone.cost();
}

int float64_cost_of(const ir::program& code, const ir::instruction& each) {
  if (each.code == prim::call) return float64_cost(each.callee->body);
  return computes_in_float64(code, each) ? cost_of(each) : 0;
}

}  // namespace

int float64_cost(const ir::program& code) {
  int total = 0;
  for (const ir::instruction& each : code.code) total += float64_cost_of(code, each);
  return total;
}

double nodes_run(const ir::graph& graph, std::span<const ir::word> scalars, int id) {
  return over_iterations(graph, scalars, id, [](const ir::graph&, int) { return 1; });
}

cost_model::cost_model(const runtime::code_target& target) : watchdog_(target.watchdog) {
  const bool gpu = target.model == runtime::execution_model::simt;
  operations_per_second_ = target.workers * (gpu ? 2e11 : 1e9 * std::max(target.vector_bytes, 1));
  bytes_per_second_ = target.workers * (gpu ? 2e10 : 8e9);
  float64_weight_ = std::max(target.float64_ratio / 2, 1);  // the rates above are near enough for a ratio of 2
  if (!watchdog_) return;
  constexpr double sector_bytes = 32;
  least_elements_ = 1024.0 * target.workers;
  cache_miss_ = sector_bytes * operations_per_second_ / bytes_per_second_;
}

double cost_model::element_operations(const ir::graph& graph, int id) const {
  const ir::node& node = graph.nodes[id];
  const int cost = ir::cost_of(graph, id);
  if (node.code == ir::op::gather) return cost + cache_miss_;
  if (float64_weight_ == 1 || node.code == ir::op::write) return cost;
  if (!ir::is_elementwise(node.code)) return cost * weight_of(graph.operands_of(id)[0].type);
  return cost + (float64_weight_ - 1) * float64_cost(ir::expand(graph, id).body);
}

double cost_model::element_operations(const ir::program& code, std::span<const ir::word> arguments) const {
  constexpr int usual_iterations = 16;
  const auto iterations_of = [&](const ir::instruction& loop) {
    const bool is_known = loop.in[0] >= 0 && code.code[loop.in[0]].code == prim::argument;
    return is_known ? ir::from_word<std::int32_t>(arguments[code.code[loop.in[0]].immediate]) : usual_iterations;
  };
  double total = 0;
  std::vector<double> repeats{1};  // of the code in each loop that is open
  for (const ir::instruction& each : code.code) {
    if (each.code == prim::loop) repeats.push_back(repeats.back() * iterations_of(each));
    if (each.code == prim::end_loop) repeats.pop_back();
    const double misses = each.code == prim::load_at ? cache_miss_ : 0;
    total += repeats.back() * (cost_of(each) + (float64_weight_ - 1) * float64_cost_of(code, each) + misses);
  }
  return total;
}

double cost_model::operations_of(const ir::graph& graph, std::span<const ir::word> scalars, int id) const {
  if (graph.nodes[id].code == ir::op::result || graph.nodes[id].code == ir::op::routine) return 0;
  const auto of_element = [&](const ir::graph& within, int each) { return element_operations(within, each); };
  return std::max(static_cast<double>(graph.space_of(id)->size), least_elements_) *
         over_iterations(graph, scalars, id, of_element);
}

double cost_model::seconds(const ir::graph& graph, std::span<const ir::word> scalars, int first, int last) const {
  double total = 0;
  for (int id = first; id < last; ++id) {
    total += operations_of(graph, scalars, id) / operations_per_second_;
    // Fusion ends at a write or a reduction, so each is a pass over memory.
    if (const ir::op code = graph.nodes[id].code; code == ir::op::write || is_reduction(code))
      total += pass_seconds(ir::value_type{graph.nodes[id].type, graph.space_of(id)}.bytes());
    if (graph.nodes[id].code != ir::op::routine) continue;
    const ir::routine& called = graph.routine_of(id);
    total += called.operations * weight_of(called.results[0].type) / operations_per_second_;
    for (const ir::operand& each : graph.operands_of(id))
      total += pass_seconds(ir::value_type{each.type, each.view.layout}.bytes());
  }
  return total;
}

double cost_model::seconds(const ir::graph& graph, std::span<const ir::word> scalars, int count,
                           std::span<const run> runs) const {
  double total = 0;
  int done = 0;
  for (const run& each : runs) {
    total += seconds(graph, scalars, done, each.start) +
             each.iterations * seconds(graph, scalars, each.start, each.node(1, 0));
    done = each.end();
  }
  return total + seconds(graph, scalars, done, count);
}

double cost_model::slice_seconds_for(std::size_t state_bytes) const {
  return watchdog_ ? slice_seconds : std::max(slice_seconds, 20 * pass_seconds(state_bytes));
}

}  // namespace lockstep::compiler
