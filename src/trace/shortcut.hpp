// Records the commonest operations in a few dozen instructions.
//
// A GPU does an operation of a time loop in about 150 ns, so the host must record it in less. These take float
// arrays of one type and shape, and numbers, outside the body of an explicit loop. They record exactly what the general
// path would, and leave everything else to it, errors included. They take the lock themselves.
#pragma once

#include "trace/state.hpp"

namespace lockstep::arrays {

/// `code` gives its operands' type. Consumes the operands and returns the result, or else an array without a value.
[[nodiscard]] array try_arithmetic(ir::op code, const operand& a, const operand& b);

/// The same for a function of one array.
[[nodiscard]] array try_function(ir::op code, const operand& a);

/// The same for `target = target code value`.
[[nodiscard]] bool try_update(ir::op code, const array& target, const operand& value);

}  // namespace lockstep::arrays
