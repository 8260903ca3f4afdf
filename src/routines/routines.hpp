// The entrance to the routines: from a node of the graph to the code that runs it on a device.
#pragma once

#include "ir/graph/graph.hpp"

namespace lockstep::routines {

/// Fits the routine of node `id` to a device. It may compile kernels and load libraries, and may throw.
[[nodiscard]] ir::prepared_routine prepare(const ir::graph& graph, int id, runtime::device& on, math_mode mode);

/// Whether a vendor's library chooses the bits of its results.
[[nodiscard]] bool calls_library(const ir::routine& called);

}  // namespace lockstep::routines
