// Runs a short tape of operations on single elements, as a loop leaves it that reads an element in each iteration.
//
// The interpreter proper would spend several times as long on its lists and temporaries as on the arithmetic.
#pragma once

#include "exec/values.hpp"
#include "ir/graph/graph.hpp"

namespace lockstep::interpreter {

inline constexpr int most_element_nodes = 32;

/// Appends `tape.outputs` to `results`, under the conditions of `interpret`. It does nothing and returns false unless
/// each node is arithmetic on one real element, or writes one into an input that nothing else needs any more.
[[nodiscard]] bool interpret_elements(runtime::device& host, const ir::graph& tape, const compiler::values& inputs,
                                      std::span<const ir::word> scalars, compiler::values& results);

}  // namespace lockstep::interpreter
