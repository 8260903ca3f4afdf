#include "exec/graph_work.hpp"

#include <fmt/core.h>

namespace lockstep::runtime {

std::int64_t elements_of(const ir::view& view) {
  std::int64_t count = 1;
  for (const ir::axis& each : view.layout->axes()) count *= each.stride != 0 ? each.extent : 1;
  return count;
}

work work_of_routine(const ir::graph& graph, int id) {
  const ir::routine& routine = graph.routine_of(id);
  const ir::operand& first = graph.operands_of(id)[0];
  work what{fmt::format("{} of {} {}", name_of(routine), to_string(first.view.layout->shape), to_string(first.type)),
            work_kind::routine};
  for (const ir::operand& each : graph.operands_of(id))
    what.bytes += static_cast<double>(elements_of(each.view) * ir::bytes_of(each.type));
  for (const ir::value_type each : routine.results) what.bytes += static_cast<double>(each.bytes());
  // The others' counts of operations are guesses that only pace the queue.
  if (is_matmul(routine)) what.operations = routine.operations * (ir::is_complex(first.type) ? 4 : 1);
  if (ir::part_type(first.type) == float64) what.wide_operations = what.operations;
  return what;
}

}  // namespace lockstep::runtime
