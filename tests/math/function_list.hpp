// The functions that round, as lists for macros.
#pragma once

// clang-format off
#define LS_EACH_UNARY_FUNCTION(X) \
  X(exp) X(exp2) X(expm1) X(log) X(log2) X(log10) X(log1p) X(cbrt) X(sin) X(cos) X(tan) X(asin) X(acos) X(atan) \
  X(sinh) X(cosh) X(tanh) X(asinh) X(acosh) X(atanh) X(erf) X(erfc)
#define LS_EACH_BINARY_FUNCTION(X) X(pow) X(atan2) X(hypot)
// clang-format on
