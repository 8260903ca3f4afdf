#include "passes/cost_model.hpp"

#include "ir/graph/expansion.hpp"

#include <algorithm>

namespace lockstep::compiler {
namespace {

using ir::prim;

/// A guess for a loop whose iterations are not known.
constexpr int usual_iterations = 16;

double iterations_of(const ir::graph& graph, std::span<const ir::word> scalars, int id) {
  if (graph.loop_of(id).conditional) return usual_iterations;
  return ir::from_word<std::int32_t>(scalars[graph.operands_of(id)[0].id]);
}

bool is_replayed_loop(const ir::graph& graph, int id) {
  return graph.nodes[id].code == ir::op::loop && graph.loop_of(id).is_replayed();
}

/// The sum of `measure(graph, id)` over the operations that a node stands for, each as often as it runs.
template <class Measure>
double over_iterations(const ir::graph& graph, std::span<const ir::word> scalars, int id, Measure measure) {
  if (graph.nodes[id].code != ir::op::loop) return graph.nodes[id].code == ir::op::result ? 0 : measure(graph, id);
  const ir::graph& body = graph.loop_of(id).body;
  const std::vector<ir::word> own = ir::scalars_in_body(graph, id, scalars);
  double iteration = 0;
  for (int inner = 0; inner < body.size(); ++inner) iteration += over_iterations(body, own, inner, measure);
  return iteration * iterations_of(graph, scalars, id);
}

/// What the interpreter spends on an element beside arithmetic, in operations.
double handling_of(const ir::graph& tape, int id) {
  constexpr std::int64_t cached_elements = 1 << 15;
  constexpr double memory_traffic = 5, strided_copy = 3, extra_passes = 15;
  const ir::node& node = tape.nodes[id];
  double handling = tape.space_of(id)->size > cached_elements ? memory_traffic : 0;
  for (const ir::operand& each : tape.operands_of(id))
    if (each.from != ir::source::scalar && (!each.view.layout->is_dense() || ir::is_complex(each.type)))
      handling += strided_copy;
  const bool is_plain_sum = node.code == ir::op::sum && ir::is_float(node.type) && node.shape->size == 1;
  const bool takes_one_pass = is_pointwise(node.code) || node.code == ir::op::write || is_plain_sum;
  return handling + (takes_one_pass ? 0 : extra_passes);
}

/// What each node of a loop's body costs the host once it is compiled.
double overhead_in_loop(std::span<const ir::node> body, double iterations) {
  if (std::ranges::all_of(body, ir::is_elementwise, &ir::node::code)) return 0;
  constexpr double iterations_to_list = 64;
  const bool is_listed =
      iterations >= iterations_to_list && std::ranges::count(body, ir::op::routine, &ir::node::code) == 0;
  return is_listed ? costs::listed_node : costs::replayed_node;
}

/// For nodes [first, last), where compiled code costs `overhead` a node.
double seconds_lost(const ir::graph& tape, std::span<const ir::word> scalars, int first, int last, double overhead) {
  const cost_model interpreter{runtime::code_target{}};
  double seconds = 0;
  for (int id = first; id < last; ++id) {
    seconds -= overhead;
    if (is_replayed_loop(tape, id)) {
      const ir::graph& body = tape.loop_of(id).body;
      const double iterations = iterations_of(tape, scalars, id);
      seconds += iterations * seconds_lost(body, ir::scalars_in_body(tape, id, scalars), 0, body.size(),
                                           overhead_in_loop(body.nodes, iterations));
      continue;
    }
    double operations = interpreter.operations_of(tape, scalars, id);
    if (const ir::op code = tape.nodes[id].code; !has_results(code) && code != ir::op::result)
      operations += handling_of(tape, id) * static_cast<double>(tape.space_of(id)->size);
    const double nodes_run = over_iterations(tape, scalars, id, [](const ir::graph&, int) { return 1; });
    seconds += costs::interpret_node * nodes_run + costs::interpret_operation * operations;
  }
  return seconds;
}

/// Comparisons and conversions take the same units as arithmetic does.
bool computes_in_float64(const ir::program& code, const ir::instruction& each) {
  return ir::has_trait(each.code, ir::trait::computes) &&
         (each.type == float64 || code.code[each.in[0]].type == float64);
}

int float64_cost_of(const ir::program& code, const ir::instruction& each) {
  if (each.code == prim::call) return float64_cost(each.callee->body);
  return computes_in_float64(code, each) ? each.cost() : 0;
}

}  // namespace

int float64_cost(const ir::program& code) {
  int total = 0;
  for (const ir::instruction& each : code.code) total += float64_cost_of(code, each);
  return total;
}

double seconds_lost_by_interpreting(const ir::graph& tape, std::span<const ir::word> scalars, int count,
                                    std::span<const run> runs) {
  double lost = -costs::launch;
  int done = 0;
  for (const run& each : runs) {
    const bool is_one_kernel = is_sweep(tape, each);
    const double overhead =
        is_one_kernel ? 0 : overhead_in_loop(std::span{tape.nodes}.subspan(each.start, each.period), each.iterations);
    if (is_one_kernel) lost -= costs::flush;  // a program's many short sweeps may each need a plan
    lost += seconds_lost(tape, scalars, done, each.start, costs::plan_node) +
            each.iterations * seconds_lost(tape, scalars, each.start, each.node(1, 0), overhead);
    done = each.end();
  }
  return lost + seconds_lost(tape, scalars, done, count, costs::plan_node);
}

cost_model::cost_model(const runtime::code_target& target) : watchdog_(target.watchdog) {
  // For each multiprocessor, or for each core and byte of its vectors.
  constexpr double gpu_operations = 2e11, gpu_bytes = 2e10, cpu_operations = 1e9, cpu_bytes = 8e9;
  const bool gpu = target.model == runtime::execution_model::simt;
  operations_per_second_ = target.workers * (gpu ? gpu_operations : cpu_operations * std::max(target.vector_bytes, 1));
  bytes_per_second_ = target.workers * (gpu ? gpu_bytes : cpu_bytes);
  float64_weight_ = std::max(target.float64_ratio / 2, 1);  // the rates above are near enough for a ratio of 2
  // A CPU runs a small kernel on one core.
  constexpr double gpu_launch = 2.5e-6, cpu_launch = 5e-7;
  constexpr double sector_bytes = 32, resident_threads = 1024, arrays_in_a_cache = 8;
  constexpr double cpu_elements_in_a_call = 512;  // take as long as it does to hand a kernel its arrays
  launch_operations_ = gpu ? gpu_launch * operations_per_second_ : cpu_launch * operations_per_second_ / target.workers;
  filling_elements_ = gpu ? resident_threads * target.workers : cpu_elements_in_a_call;
  cached_bytes_ = target.cache_bytes / arrays_in_a_cache;
  write_weight_ = gpu ? 1 : 2;  // a CPU reads each line before it writes it
  if (!watchdog_) return;
  least_elements_ = resident_threads * target.workers;
  cache_miss_ = sector_bytes * operations_per_second_ / bytes_per_second_;
}

double cost_model::read_operations(double bytes) const {
  // Recent CPUs and data-centre GPUs are alike in the first.
  constexpr double from_memory = 8, from_a_cache = 1;
  return bytes * (bytes <= cached_bytes_ ? from_a_cache : from_memory);
}

double cost_model::element_operations(const ir::graph& graph, int id) const {
  const ir::node& node = graph.nodes[id];
  const int cost = ir::cost_of(graph, id);
  if (is_lookup(node.code)) return cost + cache_miss_;
  if (float64_weight_ == 1 || node.code == ir::op::write) return cost;
  if (!ir::is_elementwise(node.code)) return cost * weight_of(graph.operands_of(id)[0].type);
  return cost + (float64_weight_ - 1) * float64_cost(ir::expand(graph, id).body);
}

double cost_model::element_operations(const ir::program& code, std::span<const ir::word> arguments) const {
  const auto count_of = [&](const ir::instruction& loop) {
    const bool is_known = loop.in[0] >= 0 && code.code[loop.in[0]].code == prim::argument;
    return is_known ? ir::from_word<std::int32_t>(arguments[code.code[loop.in[0]].immediate]) : usual_iterations;
  };
  double total = 0;
  std::vector<double> repeats{1};  // of the code in each loop that is open
  for (const ir::instruction& each : code.code) {
    if (each.code == prim::loop) repeats.push_back(repeats.back() * count_of(each));
    if (each.code == prim::end_loop) repeats.pop_back();
    const double misses = each.code == prim::load_at ? cache_miss_ : 0;
    total += repeats.back() * (each.cost() + (float64_weight_ - 1) * float64_cost_of(code, each) + misses);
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
    if (is_replayed_loop(graph, id)) {
      total += iterations_of(graph, scalars, id) *
               iteration_seconds(graph.loop_of(id), ir::scalars_in_body(graph, id, scalars));
      continue;
    }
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

double cost_model::iteration_seconds(const ir::loop& loop, std::span<const ir::word> scalars) const {
  const double launches = loop.is_replayed() ? costs::replayed_node * loop.body.size() : 0;
  return launches + seconds(loop.body, scalars, 0, loop.body.size());
}

double cost_model::slice_seconds_for(std::size_t state_bytes) const {
  constexpr double passes_in_a_slice = 20;
  return watchdog_ ? slice_seconds : std::max(slice_seconds, passes_in_a_slice * pass_seconds(state_bytes));
}

}  // namespace lockstep::compiler
