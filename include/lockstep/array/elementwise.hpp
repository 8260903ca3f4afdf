// Functions of each element. Names, broadcasting and the types of results are NumPy 2's.
#pragma once

#include <lockstep/array/handle.hpp>

namespace lockstep {

[[nodiscard]] array abs(array a);
[[nodiscard]] array sign(array a);
[[nodiscard]] array square(array a);
[[nodiscard]] array sqrt(array a);
[[nodiscard]] array cbrt(array a);

[[nodiscard]] array floor(array a);
[[nodiscard]] array ceil(array a);
[[nodiscard]] array trunc(array a);
[[nodiscard]] array rint(array a);

[[nodiscard]] array real(array a);
[[nodiscard]] array imag(array a);
[[nodiscard]] array conj(array a);

[[nodiscard]] array isnan(array a);
[[nodiscard]] array isinf(array a);
[[nodiscard]] array isfinite(array a);
[[nodiscard]] array signbit(array a);

[[nodiscard]] array exp(array a);
[[nodiscard]] array exp2(array a);
[[nodiscard]] array expm1(array a);
[[nodiscard]] array log(array a);
[[nodiscard]] array log2(array a);
[[nodiscard]] array log10(array a);
[[nodiscard]] array log1p(array a);

[[nodiscard]] array sin(array a);
[[nodiscard]] array cos(array a);
[[nodiscard]] array tan(array a);
[[nodiscard]] array asin(array a);
[[nodiscard]] array acos(array a);
[[nodiscard]] array atan(array a);

[[nodiscard]] array sinh(array a);
[[nodiscard]] array cosh(array a);
[[nodiscard]] array tanh(array a);
[[nodiscard]] array asinh(array a);
[[nodiscard]] array acosh(array a);
[[nodiscard]] array atanh(array a);

[[nodiscard]] array erf(array a);
[[nodiscard]] array erfc(array a);

[[nodiscard]] array atan2(operand y, operand x);
[[nodiscard]] array hypot(operand a, operand b);
[[nodiscard]] array copysign(operand magnitude, operand sign);

[[nodiscard]] array logical_not(array a);
[[nodiscard]] array logical_and(operand a, operand b);
[[nodiscard]] array logical_or(operand a, operand b);
[[nodiscard]] array logical_xor(operand a, operand b);

/// The number 2, 0.5 or -1 as the exponent is a multiplication, a square root or a division.
[[nodiscard]] array pow(operand base, operand exponent);
/// Python's `//`. Integer division by zero gives 0.
[[nodiscard]] array floor_divide(operand a, operand b);
/// C's remainder, with the sign of `a`. The operator `%` is Python's.
[[nodiscard]] array fmod(operand a, operand b);

/// A NaN wins, and -0 is below +0.
[[nodiscard]] array minimum(operand a, operand b);
[[nodiscard]] array maximum(operand a, operand b);
[[nodiscard]] array clip(operand a, operand low, operand high);

/// a b + c, rounded once. Nothing else is ever fused, outside fast mode.
[[nodiscard]] array fma(operand a, operand b, operand c);
[[nodiscard]] array where(operand condition, operand if_true, operand if_false);
/// The complex numbers with these parts.
[[nodiscard]] array make_complex(operand real, operand imag);

}  // namespace lockstep
