// How a target language spells the kernel IR.
#pragma once

#include "ir/ops/ops.hpp"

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
  /// Defines the functions that the patterns call. For a grid of threads it also defines the macros of gpu/source.hpp.
  std::string_view prelude;
  std::string_view inline_function, rare_function;  ///< qualifiers
  std::string_view unroll;                          ///< what precedes a loop to have it unrolled {} times
  std::span<const spelling> vectors;                ///< if not empty, an element is a lane of a vector
  std::span<const approximation> approximations;

  // The rest is as in C++, unless a dialect says otherwise.
  std::string_view types =
      "typedef signed char i8; typedef short i16; typedef int i32; typedef long long i64; typedef float f32;\n"
      "typedef unsigned char u8; typedef unsigned short u16; typedef unsigned u32; typedef unsigned long long u64;\n"
      "typedef double f64;";
  std::span<const spelling> scalars{};  ///< these come before `scalar_spellings`
  std::string_view report = "ls::report";
  std::string_view by_reference = "&";
  bool takes_buffers = false;  ///< see runtime/buffer_arguments.hpp
};

/// What all dialects write for a single number.
extern const std::span<const spelling> scalar_spellings;

extern const dialect cuda_dialect, hip_dialect, opencl_dialect;
/// C++ with GCC's vector types. The constant `lanes` must be defined before its prelude.
extern const dialect vector_dialect;

/// By its name in `runtime::code_target`.
[[nodiscard]] const dialect& simt_dialect(std::string_view name);

}  // namespace lockstep::compiler
