// The profile's measures that the interpreter and the compiler share.
#pragma once

#include "ir/graph/graph.hpp"
#include "runtime/profile/timer.hpp"

namespace lockstep::runtime {

/// A broadcast element counts once.
[[nodiscard]] std::int64_t elements_of(const ir::view& view);

[[nodiscard]] work work_of_routine(const ir::graph& graph, int id);

}  // namespace lockstep::runtime
