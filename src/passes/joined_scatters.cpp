#include "passes/joined_scatters.hpp"

#include <lockstep/array/indexing.hpp>

#include "ir/graph/rewriter.hpp"

#include <algorithm>

namespace lockstep::compiler {
namespace {

using ir::op;
using ir::operand;
using ir::source;

/// As many as a GPU adds jointly; see routines/scatter/job.h.
constexpr std::size_t most_joined = 4;
/// Fewer terms gain nothing.
constexpr std::int64_t least_terms = 1 << 18, least_terms_per_cell = 4;

bool is_large_deposit(const ir::graph& graph, int id) {
  if (graph.nodes[id].code != op::routine || graph.nodes[id].count != 4) return false;
  const auto* const kind = std::get_if<ir::routine_kind::scatter>(&graph.routine_of(id).kind);
  if (kind == nullptr || kind->how != combiner::add) return false;
  const std::span<const operand> in = graph.operands_of(id);
  const std::int64_t terms = in[1].view.layout->size;
  return ir::is_float(in[0].type) && in[2].view.layout->size == terms &&
         terms >= std::max(least_terms, least_terms_per_cell * in[0].view.layout->size);
}

std::vector<int> count_readers(const ir::graph& graph) {
  std::vector<int> readers(graph.place_count());
  const auto count = [&](std::span<const operand> operands) {
    for (const operand& each : operands)
      if (each.is_array()) ++readers[graph.place_of(each)];
  };
  for (int id = 0; id < graph.size(); ++id) count(graph.operands_of(id));
  count(graph.outputs);
  return readers;
}

/// The like deposit whose result only this one reads, or -1.
int deposit_before(const ir::graph& graph, int id, std::span<const int> readers) {
  const operand &cells = graph.operands_of(id)[0], &offsets = graph.operands_of(id)[1];
  if (cells.from != source::node || graph.nodes[cells.id].code != op::result || readers[graph.place_of(cells)] > 1)
    return -1;
  const int earlier = graph.operands_of(cells.id)[0].id;
  if (!is_large_deposit(graph, earlier) || graph.routine_of(earlier).results != graph.routine_of(id).results) return -1;
  const operand& its_offsets = graph.operands_of(earlier)[1];
  return its_offsets.type == offsets.type && its_offsets.view.layout->size == offsets.view.layout->size ? earlier : -1;
}

}  // namespace

bool join_scatters(computation& work, const pass_context&) {
  const ir::graph& graph = work.graph;
  std::vector<int> deposits;
  for (int id = 0; id < graph.size(); ++id)
    if (is_large_deposit(graph, id)) deposits.push_back(id);
  if (deposits.size() < 2) return false;

  const std::vector<int> readers = count_readers(graph);
  std::vector<std::vector<int>> chains(graph.size());  // each at its last member
  std::vector<bool> is_absorbed(graph.size());
  for (const int id : deposits) {
    const int earlier = deposit_before(graph, id, readers);
    if (earlier >= 0 && chains[earlier].size() < most_joined) {
      chains[id] = chains[earlier];
      is_absorbed[earlier] = is_absorbed[graph.operands_of(id)[0].id] = true;
    }
    chains[id].push_back(id);
  }
  if (std::ranges::count(is_absorbed, true) == 0) return false;

  ir::graph made = graph.with_inputs_only();
  ir::rewriter rewrite{graph, made};
  for (int id = 0; id < graph.size(); ++id) {
    if (is_absorbed[id]) continue;
    if (chains[id].size() < 2) {
      rewrite.copy(id);
      continue;
    }
    std::vector operands{rewrite(graph.operands_of(chains[id][0])[0])};
    for (const int member : chains[id])
      for (const operand& each : graph.operands_of(member).subspan(1)) operands.push_back(rewrite(each));
    ir::routine joined = graph.routine_of(id);
    joined.operations *= static_cast<double>(chains[id].size());
    rewrite.copy(id, operands);
    made.routines.back() = std::make_shared<const ir::routine>(std::move(joined));
  }
  rewrite.add_outputs(graph.outputs);
  work.graph = std::move(made);
  return true;
}

}  // namespace lockstep::compiler
