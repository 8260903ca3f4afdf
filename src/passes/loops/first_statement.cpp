#include "passes/loops/first_statement.hpp"

#include <algorithm>
#include <numeric>

namespace lockstep::compiler {
namespace {

/// For each position: the bytes of the values that are made before it, and read at it or later.
std::vector<std::int64_t> live_bytes(const ir::graph& graph, const run& pattern) {
  const int period = pattern.period;
  std::vector<int> lifetime(period);
  for (int position = 0; position < period; ++position)
    for (int k = 0; k < graph.nodes[pattern.node(0, position)].count; ++k) {
      const int distance = distance_of(graph, pattern, position, k);
      int& longest = lifetime[((position - distance) % period + period) % period];
      longest = std::max(longest, distance);
    }
  std::vector<std::int64_t> live(period + 1);  // at first, each one's difference from the one before
  for (int position = 0; position < period; ++position) {
    const ir::node& made = graph.nodes[pattern.node(0, position)];
    if (has_results(made.code)) continue;
    const auto bytes = static_cast<std::int64_t>(made.value().bytes());
    const int end = position + 1 + lifetime[position];
    live[0] += end / period * bytes;
    live[position + 1] += bytes;
    live[end % period] -= bytes;
  }
  std::partial_sum(live.begin(), live.end(), live.begin());
  return live;
}

}  // namespace

int first_statement(const ir::graph& graph, const run& pattern, int first) {
  const int period = pattern.period;
  const auto nodes = std::span{graph.nodes}.subspan(first, period);
  const auto earliest = static_cast<int>(std::ranges::min_element(nodes, {}, &ir::node::held) - nodes.begin());
  const std::vector<std::int64_t> live = live_bytes(graph, pattern);
  const auto live_at = [&](int k) { return live[((first + k - pattern.start) % period + period) % period]; };
  int best = earliest;
  for (int k = earliest + 1; k < period; ++k)
    if (nodes[k].held == nodes[earliest].held && live_at(k) < live_at(best)) best = k;
  return 2 * live_at(best) <= live_at(earliest) ? best : earliest;
}

}  // namespace lockstep::compiler
