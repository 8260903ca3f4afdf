// A graph as text, for `LOCKSTEP_DUMP=ir` and for tests.
//
//   graph(in0: float32(64,)) {
//     %0: float32(63,) = multiply(in0[(63,) strides (1,) from 1], $0)
//     %1: float32() = sum(%0) axes (0)
//     return %1
//   }
//
// `$k` is a scalar, and `index` the sequence 0, 1, 2, ... A view is shown unless it is all of its value.
#pragma once

#include "ir/graph/graph.hpp"

namespace lockstep::ir {

[[nodiscard]] std::string to_string(const graph& shown);

}  // namespace lockstep::ir
