// What the elementwise operations mean, written once in kernel IR for the interpreter and every code generator.
// Whatever C++ leaves undefined is defined here. A NaN's sign and payload are the only things left open.
#pragma once

#include "ir/ops/ops.hpp"

namespace lockstep::ir::meaning {

/// Floats saturate in integers, and NaN gives 0. Integers wrap. A complex number loses its imaginary part.
element cast(element a, dtype type);

element negative(element a);
element abs(element a);
element sign(element a);
element sqrt(element a);
value isnan(element a);
value isinf(element a);
value isfinite(element a);
value signbit(value a);
value copysign(value magnitude, value sign);

/// Booleans add as `or` and multiply as `and`.
element add(element a, element b);
element subtract(element a, element b);
/// The complex product has four rounded products and two rounded sums.
element multiply(element a, element b);
/// The complex quotient is Smith's, as in NumPy.
element divide(element a, element b);
/// As in NumPy: integer division by zero gives 0, and the lowest integer over -1 wraps.
value floor_divide(value a, value b);
value remainder(value a, value b);
value fmod(value a, value b);
/// A negative power of an integer is its true value, truncated; that of 0 is 0.
element pow(element a, element b);

/// A count that is negative or not less than the width shifts every bit out.
value left_shift(value a, value count);
value right_shift(value a, value count);

/// Complex numbers order by real part, then by imaginary part.
value equal(element a, element b);
value less(element a, element b);
/// NaN wins, and -0 is below +0. A complex NaN gives NaN in both parts.
element minimum(element a, element b);
element maximum(element a, element b);
element where(value mask, element a, element b);

// These three are in math_calls.cpp.
/// A function of the math library on real operands.
value math(op code, std::initializer_list<value> in);
/// The exact remainder of truncated division.
value real_fmod(value a, value b);
/// `op::uniform` also gives raw words, as uint32 or uint64.
value random(op code, dtype type, value position, value key, value iteration, value attempt);

/// An exponential, a logarithm, or a trigonometric or hyperbolic function or its inverse. Branch cuts, infinities, NaNs
/// and the signs of zeros are those of the Array API standard. In complex_math.cpp.
element complex_math(op code, element z);

}  // namespace lockstep::ir::meaning
