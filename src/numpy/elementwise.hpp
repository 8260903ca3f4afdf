// Recording an elementwise operation, with promotion and broadcasting. All of these need the recorder's lock.
#pragma once

#include "trace/axis_order.hpp"

namespace lockstep::arrays {

/// An operation of the table, with promotion and broadcasting. It consumes its operands.
[[nodiscard]] array apply(const char* call, ir::op code, std::initializer_list<const operand*> operands);

/// The shape to which the operands broadcast.
[[nodiscard]] const ir::layout* result_shape(const char* call, std::span<const operand* const> operands);

/// A new array of this type and shape, to which the value must broadcast.
[[nodiscard]] array filled(const char* call, runtime::device& on, const operand& value, dtype type,
                           const ir::layout* shape, const axis_order& order = {});

/// A value that is to be written to elements of `target`, with their type. It broadcasts to `shape`.
[[nodiscard]] array elements_for(const char* call, const operand& value, array_state& target, const ir::layout* shape);

/// The stored elements `old`, after an array like `state` has been given `value`, which is of its type. See
/// trace/stored_type.hpp.
[[nodiscard]] array to_stored(array_state& state, const array& old, array value);

/// The value as an operand of this type and shape, to which it must broadcast.
[[nodiscard]] term term_for(const char* call, runtime::device& on, const operand& value, dtype type,
                            const ir::layout* shape);

/// Records `code` with its operands converted to `type`, but for the condition of `where`.
[[nodiscard]] array apply_as(const char* call, ir::op code, std::span<const operand* const> operands, dtype type,
                             dtype result);

}  // namespace lockstep::arrays
