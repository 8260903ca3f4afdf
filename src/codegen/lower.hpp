// Writes the nodes of one group as kernel IR.
#pragma once

#include "codegen/kernel_writer.hpp"
#include "passes/fuse.hpp"
#include "passes/fusion/reads.hpp"

#include <map>
#include <vector>

namespace lockstep::compiler {

/// A plan has a slot for each place of its graph. A kernel's scalar `~k` is entry k of `constants()`.
class lowering {
public:
  lowering(const ir::graph& graph, const fusion& fused, int group, kernel_writer& into)
      : graph_(graph), fused_(fused), group_(group), writer_(into) {}

  /// An operand of a member of the group, computed in place or loaded.
  ir::element read(const operand_read& each);
  /// An elementwise member of the group, or a pieced write.
  ir::element compute(int id) { return read(all_of(graph_, id, writer_.space())); }

  /// Runs the group's loop, and stores each result whose slot in `results` is not -1. The slot of a state array of
  /// which the body writes slices must start as a copy of that array. With `loads_ahead`, the loads of several
  /// iterations start together.
  void run_loop(int id, std::span<const int> results, bool loads_ahead = false);

  [[nodiscard]] const std::vector<ir::word>& constants() const { return constants_; }

private:
  class loop_writer;

  /// How far past operand 0's element a lookup reads, given the values of its other operands.
  ir::value offset_of(const ir::node& lookup, std::span<const ir::element> in);
  /// Of a shift. Its amount is added to a count from 0, so that all shifts along an axis share one index.
  [[nodiscard]] ir::element read_position(operand_read each);
  /// These elements of a node that is in no other group.
  ir::element evaluate(const operand_read& elements);
  /// An argument, so that the kernel does not depend on it.
  ir::value constant(dtype type, std::int64_t number);

  const ir::graph& graph_;
  const fusion& fused_;
  int group_;
  kernel_writer& writer_;
  std::map<operand_read, ir::element> computed_;
  std::vector<ir::word> constants_;
};

}  // namespace lockstep::compiler
