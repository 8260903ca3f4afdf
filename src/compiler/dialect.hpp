// How a target language spells the kernel IR.
#pragma once

#include "ir/ops.hpp"

#include <span>
#include <string_view>

namespace lockstep::compiler {

/// In `pattern`, {0} to {2} are the operands, {T} is the result's type, and {U} is an unsigned type in which its
/// arithmetic wraps. The first row that fits an instruction's last operand wins.
struct spelling {
  ir::prim code;
  ir::kinds kinds;
  std::string_view pattern;
};

/// The hardware's approximation of a float32 function, for fast mode.
struct approximation {
  std::string_view function, replacement;
};

struct dialect {
  /// Defines the type names i8 to f64 and, in namespace `ls`, the functions that the patterns call.
  std::string_view prelude;
  std::string_view inline_function, rare_function;  ///< qualifiers
  std::string_view unroll;                          ///< what precedes a loop to have it unrolled {} times
  std::span<const spelling> vectors;                ///< if not empty, an element is a lane of a vector
  std::span<const approximation> approximations;
};

/// What all dialects write for a single number.
extern const std::span<const spelling> scalar_spellings;

extern const dialect cuda_dialect;
/// C++ with GCC's vector types. The constant `lanes` must be defined before its prelude.
extern const dialect vector_dialect;

}  // namespace lockstep::compiler
