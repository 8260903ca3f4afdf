// Runs a tape as it was recorded, one operation at a time: no fusion, no loop finding, no generated code.
// It is the oracle of the tests, and the CPU's way to do work that is too small to repay a compile.
#pragma once

#include "exec/values.hpp"
#include "ir/graph/graph.hpp"

#include <memory>
#include <span>
#include <vector>

namespace lockstep::interpreter {

using compiler::values;

/// Computes `tape.outputs` on the calling thread, in the memory of `host`. It leaves the inputs as they are, but
/// with `in_place` may overwrite those that nothing else refers to.
/// No work that touches the inputs or the pool's free blocks may still be queued.
[[nodiscard]] values interpret(runtime::device& host, math_mode mode, const ir::graph& tape, const values& inputs,
                               std::span<const ir::word> scalars, bool in_place);

}  // namespace lockstep::interpreter
