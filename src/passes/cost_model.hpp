// Rough times, from the size and the kind of a device. They decide when to flush, whether to compile, and how much
// one launch does, but never a result.
#pragma once

#include "passes/loops/find_runs.hpp"
#include "runtime/backend.hpp"

namespace lockstep::compiler {

/// Long work is queued in pieces of about this many seconds, so that memory stays flat, progress bars are true, and no
/// launch comes near a watchdog's limit.
inline constexpr double slice_seconds = 0.05;

/// The part of `code.cost()` that is arithmetic in float64.
[[nodiscard]] int float64_cost(const ir::program& code);

/// An operation is one instruction on float32 numbers. Slower instructions count as several.
class cost_model {
public:
  explicit cost_model(const runtime::code_target& target);

  /// For nodes [first, last) once they are fused.
  [[nodiscard]] double seconds(const ir::graph& graph, std::span<const ir::word> scalars, int first, int last) const;
  /// The same, and quicker where `runs` has the runs among them.
  [[nodiscard]] double seconds(const ir::graph& graph, std::span<const ir::word> scalars, int count,
                               std::span<const run> runs) const;

  /// Over all elements and iterations of a node that is no routine.
  [[nodiscard]] double operations_of(const ir::graph& graph, std::span<const ir::word> scalars, int id) const;
  /// For one element of a node that is neither a loop nor a routine.
  [[nodiscard]] double element_operations(const ir::graph& graph, int id) const;
  /// For one element of a kernel that is launched with these arguments.
  [[nodiscard]] double element_operations(const ir::program& code, std::span<const ir::word> arguments) const;

  /// How many operations one on numbers of this type counts as.
  [[nodiscard]] double weight_of(dtype type) const { return ir::part_type(type) == float64 ? float64_weight_ : 1; }
  /// The operations that each of so many elements can do in a slice.
  [[nodiscard]] double slice_operations(double elements) const {
    return slice_seconds * operations_per_second_ / std::max(elements, least_elements_);
  }

  /// To read these bytes and write them again.
  [[nodiscard]] double pass_seconds(std::size_t bytes) const {
    return 2 * static_cast<double>(bytes) / bytes_per_second_;
  }
  /// A slice's seconds for a loop that keeps this state in registers: each slice takes the state through memory once.
  [[nodiscard]] double slice_seconds_for(std::size_t state_bytes) const;

private:
  double operations_per_second_, bytes_per_second_, float64_weight_;
  // Under a watchdog an estimate must not be far too low, so it allows for the worst case of these two.
  double least_elements_ = 1;  ///< fewer elements do not fill the device, and take as long as this many
  double cache_miss_ = 0;      ///< the operations that a gather counts as, beside its instructions
  bool watchdog_;
};

/// The nodes that one stands for, each as often as it runs.
[[nodiscard]] double nodes_run(const ir::graph& graph, std::span<const ir::word> scalars, int id);

}  // namespace lockstep::compiler
