#include "trace/verifier.hpp"

#include <lockstep/verify.hpp>

#include "exec/compile_queue.hpp"
#include "os/fork.hpp"
#include "routines/routines.hpp"
#include "runtime/diagnostics.hpp"
#include "runtime/profile/difference.hpp"
#include "runtime/profile/instrumentation.hpp"
#include "trace/faults.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <set>

namespace lockstep::arrays {
namespace {

using ir::op;
using ir::operand;
using ir::source;
using memory = std::shared_ptr<runtime::memory>;
using node_set = std::set<int>;
using node_values = std::map<int, memory>;

/// The name of a library call that the node is, or that its body holds. Empty if there is none.
std::string_view library_call_in(const ir::graph& graph, int id) {
  if (graph.nodes[id].code == op::routine) {
    const ir::routine& called = graph.routine_of(id);
    return routines::calls_library(called) ? name_of(called) : "";
  }
  for (int inner = 0; graph.nodes[id].code == op::loop && inner < graph.loop_of(id).body.size(); ++inner)
    if (const std::string_view name = library_call_in(graph.loop_of(id).body, inner); !name.empty()) return name;
  return {};
}

/// The scalars that are addresses of fault cells.
std::vector<int> cells_of(const ir::graph& graph) {
  std::vector<int> cells;
  for (int id = 0; id < graph.size(); ++id) {
    if (graph.nodes[id].code == op::check) cells.push_back(graph.operands_of(id)[2].id);
    if (graph.nodes[id].code != op::loop) continue;
    const ir::loop& loop = graph.loop_of(id);
    for (const int inner : cells_of(loop.body)) cells.push_back(loop.scalars_among(graph.operands_of(id))[inner].id);
  }
  return cells;
}

detail::value_form part_form(dtype type) {
  using enum detail::value_class;
  const auto kind = ir::is_inexact(type)                            ? real
                    : ir::kind_of(type) == ir::kind::signed_integer ? signed_integer
                                                                    : unsigned_integer;
  return {kind, itemsize(ir::part_type(type)), false};
}

/// A device, and its copies of what the graph starts from.
struct side {
  runtime::device& device;
  compiler::engine& engine;
  std::vector<ir::word> scalars;
  compiler::values inputs{};

  /// It keeps the recorder's lock through compiles, since a verification cannot start anew halfway.
  [[nodiscard]] compiler::values compute(const compiler::flush_request& work, const compiler::values& given,
                                         math_mode mode) const {
    compiler::values results;
    compiler::with_compiles([&] { results = engine.compute(work, given, mode).outputs; },
                            [](const compiler::compiles_pending& pending) { pending.wait(); });
    return results;
  }

  [[nodiscard]] std::vector<std::byte> fetch(const memory& from, ir::value_type value) const {
    return runtime::fetch(device.default_stream(), from->data(), value.bytes());
  }
};

class verification {
public:
  verification(side first, side second, ir::graph tape, int count, math_mode mode)
      : first_(std::move(first)), second_(std::move(second)), graph_(std::move(tape)), count_(count), mode_(mode) {
    for (const int scalar : cells_of(graph_)) second_.scalars[scalar] = ir::to_word(cell_.get());
    find_library_calls();
  }

  /// `lent` are the inputs again, some of them as copies that may be overwritten.
  compiler::values run(const std::vector<compiler::run>& runs, const compiler::values& lent) {
    const std::vector<operand> outputs = graph_.outputs;
    node_set wanted = also_wanted_;
    for (const operand& each : outputs) wanted.insert(each.id);
    const node_values ours = compute(first_, lent, wanted, wanted.size() == outputs.size() ? runs : no_runs);

    const runtime::untimed quiet;
    const std::map<int, double> tolerances = tolerances_for(ours);
    continue_from_library_calls(ours);
    std::erase_if(wanted, [&](int id) { return from_library_.contains(id) && !tolerances.contains(id); });
    if (const auto found = first_difference(ours, compute(second_, second_.inputs, wanted), tolerances))
      fail(tolerances.contains(found->id) ? *found : origin_of(*found), tolerances);

    compiler::values results;
    for (const operand& each : outputs) results.push_back(ours.at(each.id));
    return results;
  }

private:
  struct mismatch {
    int id;
    runtime::difference parts;
  };

  static inline const std::vector<compiler::run> no_runs;

  [[nodiscard]] ir::value_type value_of(int id) const { return {graph_.nodes[id].type, graph_.nodes[id].shape}; }
  [[nodiscard]] int producer_of(int result) const { return graph_.operands_of(result)[0].id; }

  [[nodiscard]] bool is_product(int id) const {
    return graph_.nodes[id].code == op::routine && is_matmul(graph_.routine_of(id)) &&
           routines::calls_library(graph_.routine_of(id));
  }

  void find_library_calls() {
    const std::vector<bool> needed = graph_.needed_for(graph_.outputs, count_);
    for (int id = 0; id < count_; ++id) {
      if (!needed[id] || graph_.nodes[id].code != op::result) continue;
      const int producer = producer_of(id);
      const std::string_view name = library_call_in(graph_, producer);
      if (name.empty()) continue;
      from_library_.insert(id);
      also_wanted_.insert(id);
      if (!is_product(producer)) {
        runtime::warn_once(fmt::format("LOCKSTEP_VERIFY: {}{} is not verified, since a library chooses its bits",
                                       graph_.nodes[producer].code == op::loop ? "a loop that calls " : "", name));
        continue;
      }
      for (const operand& each : graph_.operands_of(producer))
        if (each.from == source::node) also_wanted_.insert(each.id);
    }
  }

  node_values compute(const side& on, const compiler::values& inputs, const node_set& wanted,
                      std::vector<compiler::run> runs = {}) {
    if (wanted.empty()) return {};
    graph_.outputs.clear();
    for (const int id : wanted) graph_.outputs.push_back(graph_.whole(source::node, id));
    const compiler::values kept = on.inputs;  // a second reference keeps an input from being overwritten
    const compiler::values results = on.compute({graph_, count_, on.scalars, std::move(runs)}, inputs, mode_);
    node_values by_node;
    for (const int id : wanted) by_node.emplace(id, results[by_node.size()]);
    return by_node;
  }

  /// For each product of matrices, the most that two orders of its sums can differ by.
  [[nodiscard]] std::map<int, double> tolerances_for(const node_values& ours) const {
    std::map<int, double> tolerances;
    for (const int id : from_library_) {
      if (!is_product(producer_of(id))) continue;
      const dtype part = ir::part_type(graph_.nodes[id].type);
      const bool is_single = part == float32;
      const std::span<const operand> factors = graph_.operands_of(producer_of(id));
      const auto terms = static_cast<double>(factors[0].view.layout->shape[2] * ir::part_count(graph_.nodes[id].type));
      double largest_term = 1;
      for (const operand& each : factors) {
        const memory& place = each.from == source::node ? ours.at(each.id) : first_.inputs[each.id];
        largest_term *= runtime::largest_in(first_.fetch(place, graph_.value_of(each)), itemsize(part));
      }
      const double epsilon = is_single ? std::numeric_limits<float>::epsilon() : std::numeric_limits<double>::epsilon();
      const double least = is_single ? std::numeric_limits<float>::min() : std::numeric_limits<double>::min();
      tolerances[id] = terms * (epsilon * terms * largest_term + least);
    }
    return tolerances;
  }

  /// Whatever reads a library's result reads the first device's, so it must agree by bits again.
  void continue_from_library_calls(const node_values& ours) {
    std::map<int, int> input_for;
    for (const int id : from_library_) {
      input_for[id] = graph_.add_input(value_of(id));
      first_.inputs.push_back(ours.at(id));
    }
    for (operand& each : graph_.operands) {
      if (each.from != source::node || !input_for.contains(each.id)) continue;
      each.from = source::input;
      each.id = input_for[each.id];
    }
    for (std::size_t k = 0; k < first_.inputs.size(); ++k) {
      const std::vector<std::byte> content = first_.fetch(first_.inputs[k], graph_.inputs[k]);
      const memory& copy = second_.inputs.emplace_back(second_.device.allocate(content.size()));
      second_.device.default_stream().upload(copy->data(), content.data(), content.size());
    }
  }

  [[nodiscard]] std::optional<mismatch> first_difference(const node_values& ours, const node_values& theirs,
                                                         const std::map<int, double>& tolerances = {}) const {
    for (const auto& [id, other] : theirs) {
      const ir::value_type value = value_of(id);
      if (auto found = runtime::compare(first_.fetch(ours.at(id), value), second_.fetch(other, value),
                                        part_form(value.type), tolerances.contains(id) ? tolerances.at(id) : 0))
        return mismatch{id, std::move(*found)};
    }
    return {};
  }

  /// Bisects for a place where all that is still to be read agrees before one operation, and not after it.
  [[nodiscard]] mismatch origin_of(mismatch found) {
    const int last = found.id;
    const operand root = graph_.whole(source::node, last);
    const std::vector<bool> needed = graph_.needed_for({&root, 1}, count_);
    for (int agrees = -1; found.id > agrees + 1;) {
      const int cut = (agrees + found.id) / 2;
      node_set live;
      for (int id = cut + 1; id <= last; ++id) {
        if (!needed[id]) continue;
        for (const operand& each : graph_.operands_of(graph_.nodes[id].code == op::result ? producer_of(id) : id))
          if (each.from == source::node && each.id <= cut) live.insert(each.id);
      }
      const node_values ours = compute(first_, first_.inputs, live);
      if (auto earlier = first_difference(ours, compute(second_, second_.inputs, live)))
        found = std::move(*earlier);
      else
        agrees = cut;
    }
    return found;
  }

  [[noreturn]] void fail(const mismatch& found, const std::map<int, double>& tolerances) const {
    const ir::node& node = graph_.nodes[found.id];
    const int producer = node.code == op::result ? producer_of(found.id) : found.id;
    const op code = graph_.nodes[producer].code;
    const auto parts = static_cast<std::size_t>(ir::part_count(node.type));
    throw mismatch_error(fmt::format(
        "LOCKSTEP_VERIFY: {} differs{} at element {} of its {} result of shape {}: {}. That is a fault of Lockstep, a "
        "compiler or a device, and not of the program; LOCKSTEP_DUMP=plan,source shows the code to report",
        code == op::routine ? name_of(graph_.routine_of(producer)) : ir::info(code).name,
        tolerances.contains(found.id) ? fmt::format(" by more than {:.3g}", tolerances.at(found.id)) : "",
        found.parts.index / parts, to_string(node.type), to_string(node.shape->shape),
        describe(found.parts, static_cast<std::size_t>(node.shape->size) * parts, first_.device, second_.device)));
  }

  side first_, second_;
  ir::graph graph_;
  int count_;
  math_mode mode_;
  /// The first device reports failed checks. The second needs a place that it can write to.
  std::shared_ptr<ir::fault_cell> cell_ = make_fault_cell(second_.device);
  node_set from_library_;  ///< results whose bits are a library's choice
  node_set also_wanted_;   ///< those, and the factors of the products among them
};

struct second_engines : std::map<runtime::device*, compiler::engine> {};

}  // namespace

compiler::flush_result compute_verified(compiler::engine& engine, runtime::device& first,
                                        const compiler::flush_request& work, const compiler::values& inputs,
                                        math_mode mode) {
  runtime::device* const second = runtime::second_device(first);
  if (second != nullptr && mode == math_mode::fast)
    runtime::warn_once("LOCKSTEP_VERIFY: arrays are not verified, since fast mode promises no bits");
  if (second == nullptr || mode == math_mode::fast) return engine.compute(work, inputs, mode);

  // Work is done in place wherever it would have been, but in a copy.
  compiler::values lent;
  for (std::size_t k = 0; k < inputs.size(); ++k) {
    const std::size_t bytes = work.graph.inputs[k].bytes();
    lent.push_back(inputs[k].use_count() == 1 ? first.allocate(bytes) : inputs[k]);
    if (lent[k] != inputs[k]) first.default_stream().transfer(lent[k]->data(), inputs[k]->data(), bytes);
  }
  compiler::engine& other = os::immortal<second_engines>().try_emplace(second, *second).first->second;
  other.forget_plans();  // their layouts may have been dropped since
  const std::vector<ir::word> numbers(work.scalars.begin(), work.scalars.end());
  return {verification{{first, engine, numbers, inputs}, {*second, other, numbers}, work.graph, work.count, mode}.run(
      work.runs, lent)};
}

}  // namespace lockstep::arrays
