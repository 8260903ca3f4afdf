// Records the commonest operations in a few dozen instructions.
//
// A GPU does an operation of a time loop in about 150 ns, so the host must record it in less. These take operands that
// need no conversion: arrays of one type, and numbers that it holds, outside the body of an explicit loop. They record
// exactly what the general path would, and leave everything else to it, errors included: an array without a value, or
// false, says that nothing was done. They consume their operands if they succeed, and take the lock themselves.
#pragma once

#include "trace/state.hpp"

namespace lockstep::arrays {

/// An elementwise operation of the table, with broadcasting.
[[nodiscard]] array try_function(ir::op code, const operand& a);
[[nodiscard]] array try_arithmetic(ir::op code, const operand& a, const operand& b);
[[nodiscard]] array try_where(const operand& condition, const operand& if_true, const operand& if_false);

/// `target = target code value`.
[[nodiscard]] bool try_update(ir::op code, const array& target, const operand& value);

/// A copy, in C order, of a view of the storage of `whole`.
[[nodiscard]] array try_read(array_state& whole, const ir::view& part);
/// Writes to such a view.
[[nodiscard]] bool try_write(array_state& whole, const ir::view& part, const operand& value);

}  // namespace lockstep::arrays
