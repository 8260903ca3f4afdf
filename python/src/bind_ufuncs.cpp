// The operators as ufuncs, and the elementary functions. lockstep/_numpy/aliases.py has their other names.
#include <lockstep/array/creation.hpp>
#include <lockstep/array/elementwise.hpp>

#include "binding.hpp"
#include "operators.hpp"
#include "ufunc.hpp"

namespace lockstep::python {
namespace {

void def_operators(core_module& m) {
#define LOCKSTEP_OPERATOR(name, op, doc) \
  def_ufunc(m, name, +[](operand a, operand b) { return std::move(a) op std::move(b); }, doc)
  LOCKSTEP_OPERATOR("add", +, "x1 + x2.");
  LOCKSTEP_OPERATOR("subtract", -, "x1 - x2.");
  LOCKSTEP_OPERATOR("multiply", *, "x1 * x2.");
  LOCKSTEP_OPERATOR("divide", /, "x1 / x2, which for integers is a float.");
  LOCKSTEP_OPERATOR("remainder", %, "x1 % x2, with the sign of x2.");
  LOCKSTEP_OPERATOR("bitwise_and", &, "x1 & x2.");
  LOCKSTEP_OPERATOR("bitwise_or", |, "x1 | x2.");
  LOCKSTEP_OPERATOR("bitwise_xor", ^, "x1 ^ x2.");
  LOCKSTEP_OPERATOR("left_shift", <<, "x1 << x2.");
  LOCKSTEP_OPERATOR("right_shift", >>, "x1 >> x2.");
  LOCKSTEP_OPERATOR("less", <, "x1 < x2.");
  LOCKSTEP_OPERATOR("less_equal", <=, "x1 <= x2.");
  LOCKSTEP_OPERATOR("greater", >, "x1 > x2.");
  LOCKSTEP_OPERATOR("greater_equal", >=, "x1 >= x2.");
#undef LOCKSTEP_OPERATOR
  def_equality_ufunc(m, "equal", [](operand a, operand b) { return std::move(a) == std::move(b); }, "x1 == x2.");
  def_equality_ufunc(m, "not_equal", [](operand a, operand b) { return std::move(a) != std::move(b); }, "x1 != x2.");
  def_ufunc(m, "negative", +[](array a) { return -std::move(a); }, "-x.");
  def_ufunc(m, "invert", +[](array a) { return ~std::move(a); }, "~x.");
  def_ufunc(m, "absolute", abs, "|x|, which for a complex number is a float.");
  def_ufunc(m, "floor_divide", floor_divide, "x1 // x2. Integer division by zero gives 0.");
  def_ufunc(m, "power", pow, "x1 ** x2. The exponents 2, 0.5 and -1 are a product, a square root and a quotient.");
  def_ufunc(m, "logical_not", logical_not, "Whether x is zero.");
  def_ufunc(m, "logical_and", logical_and, "Whether neither is zero.");
  def_ufunc(m, "logical_or", logical_or, "Whether either is not zero.");
  def_ufunc(m, "logical_xor", logical_xor, "Whether exactly one is not zero.");
}

void def_exact_functions(core_module& m) {
  def_ufunc(m, "sign", sign, "-1, 0 or 1; of a complex number, x / |x|.");
  def_ufunc(m, "square", square, "x * x.");
  def_ufunc(m, "sqrt", sqrt, "The square root.");
  def_ufunc(m, "floor", floor, "Rounds down.");
  def_ufunc(m, "ceil", ceil, "Rounds up.");
  def_ufunc(m, "trunc", trunc, "Rounds towards zero.");
  def_ufunc(m, "rint", rint, "Rounds to the nearest whole number, and a half to the even one.");
  def_ufunc(m, "conjugate", conj, "The complex conjugate.");
  def_ufunc(m, "isnan", isnan, "Whether x is a NaN.");
  def_ufunc(m, "isinf", isinf, "Whether x is infinite.");
  def_ufunc(m, "isfinite", isfinite, "Whether x is neither infinite nor a NaN.");
  def_ufunc(m, "signbit", signbit, "Whether the sign bit is set, as it is in -0.");
  def_ufunc(m, "copysign", copysign, "The magnitude of x1 with the sign of x2.");
  def_ufunc(m, "fmod", fmod, "C's remainder, with the sign of x1.");
  def_ufunc(m, "minimum", minimum, "The lesser. A NaN wins, and -0 is below +0.");
  def_ufunc(m, "maximum", maximum, "The greater. A NaN wins, and -0 is below +0.");
}

void def_transcendentals(core_module& m) {
  def_ufunc(m, "cbrt", cbrt, "The cube root.");
  def_ufunc(m, "hypot", hypot, "sqrt(x1**2 + x2**2), without overflow on the way.");
  def_ufunc(m, "exp", exp, "e ** x.");
  def_ufunc(m, "exp2", exp2, "2 ** x.");
  def_ufunc(m, "expm1", expm1, "exp(x) - 1, accurate near 0.");
  def_ufunc(m, "log", log, "The natural logarithm.");
  def_ufunc(m, "log2", log2, "The logarithm to base 2.");
  def_ufunc(m, "log10", log10, "The logarithm to base 10.");
  def_ufunc(m, "log1p", log1p, "log(1 + x), accurate near 0.");
  def_ufunc(m, "sin", sin, "The sine of an angle in radians.");
  def_ufunc(m, "cos", cos, "The cosine of an angle in radians.");
  def_ufunc(m, "tan", tan, "The tangent of an angle in radians.");
  def_ufunc(m, "arcsin", asin, "The inverse sine.");
  def_ufunc(m, "arccos", acos, "The inverse cosine.");
  def_ufunc(m, "arctan", atan, "The inverse tangent.");
  def_ufunc(m, "arctan2", atan2, "The angle of the point (x2, x1), from -pi to pi.");
  def_ufunc(m, "sinh", sinh, "The hyperbolic sine.");
  def_ufunc(m, "cosh", cosh, "The hyperbolic cosine.");
  def_ufunc(m, "tanh", tanh, "The hyperbolic tangent.");
  def_ufunc(m, "arcsinh", asinh, "The inverse hyperbolic sine.");
  def_ufunc(m, "arccosh", acosh, "The inverse hyperbolic cosine.");
  def_ufunc(m, "arctanh", atanh, "The inverse hyperbolic tangent.");
  def_ufunc(m, "erf", erf, "The error function.");
  def_ufunc(m, "erfc", erfc, "1 - erf(x), accurate for large x.");
}

}  // namespace

LOCKSTEP_BINDINGS(m) {
  def_operators(m);
  def_exact_functions(m);
  def_transcendentals(m);
  m.def("fma", fma, "x1"_a, "x2"_a, "x3"_a, "x1 * x2 + x3, rounded once.");
  m.def("_where", where);
  m.def("_make_complex", make_complex);
}

}  // namespace lockstep::python
