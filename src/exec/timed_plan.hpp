// `LOCKSTEP_PROFILE` for arrays: what each launch of a plan is called, and the bytes and operations that it stands for.
#pragma once

#include "exec/planner.hpp"

namespace lockstep::compiler {

/// A copy of the graph's plan whose kernels and routines are timed. It serves these scalars only.
[[nodiscard]] plan with_timers(plan steps, const ir::graph& graph, std::span<const ir::word> scalars,
                               std::span<const ir::word> table, planner& plans, std::string_view replay_note = {});

[[nodiscard]] runtime::work work_of_routine(const ir::graph& graph, int id);

}  // namespace lockstep::compiler
