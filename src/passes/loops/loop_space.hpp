// Decides whether a loop can run inside one kernel, with its state in registers.
#pragma once

#include "ir/graph/graph.hpp"

#include <string_view>
#include <vector>

namespace lockstep::compiler {

struct loop_verdict {
  const ir::layout* space = nullptr;  ///< the elements of that kernel, or null
  std::string_view obstacle{};        ///< if null, why
};

/// It can if no element depends on another. The body may read arrays that the loop does not change through any view.
/// It may write slices of a state array, provided that it reads that array only at those slices or beside them.
/// Where the slices move, it may read only others of the same layout that move with them by an even step, as in
/// `x[i] -= c[i] * x[i + 1]`. `rows` has the values of each scalar that moves a view.
[[nodiscard]] loop_verdict loop_space(const ir::loop& loop, std::span<const std::span<const ir::word>> rows = {});

/// Whether each stride but 0 steps past all that the narrower ones reach. No element is then reached in two ways.
[[nodiscard]] bool axes_nest(ir::axis_list axes);

/// See `ir::loop::logs`.
[[nodiscard]] std::vector<int> find_logs(const ir::loop& loop, std::span<const std::span<const ir::word>> rows);

/// For each input of the body, then each node: the state array that it is a version of, if the body writes slices of
/// that array, and otherwise -1.
[[nodiscard]] std::vector<int> sliced_state(const ir::loop& loop);

}  // namespace lockstep::compiler
