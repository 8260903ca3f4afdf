// More of NumPy's functions of each element. They are made of those in <lockstep/array/elementwise.hpp>, and fuse
// alike.
#pragma once

#include <lockstep/array/handle.hpp>

namespace lockstep {

[[nodiscard]] array positive(array a);
/// Of an integer, truncated; that of 0 is 0.
[[nodiscard]] array reciprocal(array a);
[[nodiscard]] array fabs(array a);
/// Halves go to even. As in NumPy, it scales by a power of ten, rounds, and scales back.
[[nodiscard]] array round(array a, int decimals = 0);
/// `floor_divide` and `%`.
[[nodiscard]] std::pair<array, array> divmod(operand a, operand b);
/// In float64 or complex128.
[[nodiscard]] array float_power(operand base, operand exponent);
/// A number wins over a NaN.
[[nodiscard]] array fmin(operand a, operand b);
[[nodiscard]] array fmax(operand a, operand b);
[[nodiscard]] array heaviside(operand a, operand at_zero);
[[nodiscard]] array gcd(operand a, operand b);
[[nodiscard]] array lcm(operand a, operand b);

/// log(exp(a) + exp(b)), without overflow.
[[nodiscard]] array logaddexp(operand a, operand b);
[[nodiscard]] array logaddexp2(operand a, operand b);
/// sin(pi a) / (pi a).
[[nodiscard]] array sinc(array a);
/// The modified Bessel function of the first kind and order 0.
[[nodiscard]] array i0(array a);
[[nodiscard]] array angle(array a);
[[nodiscard]] array deg2rad(array a);
[[nodiscard]] array rad2deg(array a);

[[nodiscard]] array nextafter(operand from, operand towards);
/// The step to the next number further from zero.
[[nodiscard]] array spacing(array a);
[[nodiscard]] array ldexp(operand a, operand exponent);
/// The mantissa, of magnitude in [0.5, 1), and the exponent as int32.
[[nodiscard]] std::pair<array, array> frexp(array a);
/// The fraction and the whole part.
[[nodiscard]] std::pair<array, array> modf(array a);
/// The set bits of the absolute value, as uint8.
[[nodiscard]] array bitwise_count(array a);
/// The same bytes as elements of another type; the last axis changes with their size. Unlike NumPy's `view`, it is a
/// read-only copy.
[[nodiscard]] array reinterpret(const array& a, dtype type);

[[nodiscard]] array isposinf(array a);
[[nodiscard]] array isneginf(array a);
[[nodiscard]] array isreal(array a);
[[nodiscard]] array iscomplex(array a);
/// By default an infinity becomes the largest finite number of its sign.
[[nodiscard]] array nan_to_num(array a, operand nan = 0.0, std::optional<operand> posinf = {},
                               std::optional<operand> neginf = {});
/// The real parts, if no imaginary part reaches `tolerance`, which above 1 counts in epsilons. Waits, to know the type.
[[nodiscard]] array real_if_close(const array& a, double tolerance = 100);

/// |a - b| <= atol + rtol |b|. An infinity is close only to itself.
[[nodiscard]] array isclose(operand a, operand b, operand rtol = 1e-5, operand atol = 1e-8, bool equal_nan = false);
/// These give one boolean, without waiting for it.
[[nodiscard]] array allclose(operand a, operand b, operand rtol = 1e-5, operand atol = 1e-8, bool equal_nan = false);
[[nodiscard]] array array_equal(const array& a, const array& b, bool equal_nan = false);
/// Equal once they are broadcast.
[[nodiscard]] array array_equiv(const array& a, const array& b);

}  // namespace lockstep
