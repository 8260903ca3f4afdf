// NumPy 2's rules for the type of a result, and how a number becomes an element.
#pragma once

#include "trace/state.hpp"

namespace lockstep::arrays {

/// The type that the operands have in common. Arrays decide it, and a number only raises its kind.
[[nodiscard]] dtype result_type(const char* call, std::span<const operand* const> operands);
/// The type in which an operation computes on operands of that common type. Throws `type_error` if it cannot.
[[nodiscard]] dtype computing_type(const char* call, ir::op code, dtype common);

/// The type of an array that is made of this number alone.
[[nodiscard]] dtype natural_type(const scalar& number);
[[nodiscard]] inline ir::kind kind_of(const scalar& number) { return ir::kind_of(detail::access::state(number).type); }
[[nodiscard]] inline double real_of(const scalar& number) { return detail::access::state(number).real; }

/// Of an integer: -1 if it is below the range of the integer type, 1 if above, and else 0.
[[nodiscard]] int beyond(const scalar& integer, dtype type);

/// The real and the imaginary part of the number as an element. A real is truncated to an integer. Throws
/// `overflow_error` if that does not fit, and `type_error` if an imaginary part would be lost.
[[nodiscard]] std::array<ir::word, 2> words_of(const char* call, const scalar& number, dtype type);

}  // namespace lockstep::arrays
