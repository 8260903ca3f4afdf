// Computes before a loop what each iteration would compute alike: the offsets of `a[indices]`, and reductions.
//
// Each iteration's check of the indices has a fault cell of its own, so the checks are still made once for each, in a
// loop of their own that fits one kernel.
#pragma once

#include "passes/loops/loop_site.hpp"

namespace lockstep::compiler {

struct hoisted_loop {
  /// Not sealed. The old nodes keep their numbers, though some are no longer read. A new input replaces each of
  /// `nodes`.
  ir::loop loop;
  std::vector<int> nodes;
};

[[nodiscard]] hoisted_loop without_invariants(const ir::loop& loop);

/// Appends what these nodes of `loop` compute, and returns their values. The loop has the site's inputs and scalars.
[[nodiscard]] std::vector<ir::operand> append_invariants(loop_site& site, const ir::loop& loop,
                                                         std::span<const int> nodes);

/// Takes the replayed loops in which that saves a reduction, as it does for any write by an array of indices.
bool hoist_invariants(computation& work, const pass_context& context);

}  // namespace lockstep::compiler
