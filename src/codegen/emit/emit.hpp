// Prints the loop-level IR as source text in any dialect.
#pragma once

#include <lockstep/settings.hpp>

#include "codegen/emit/dialect.hpp"
#include "ir/kernel/procedure.hpp"

#include <string>

namespace lockstep::compiler {

/// "f32", "u8", "bool".
[[nodiscard]] std::string_view type_name(dtype type);

/// A whole source file: the dialect's prelude, the math functions that the procedures call, and the procedures. Throws
/// `internal_error` for a node that the dialect lacks, such as a shuffle in OpenCL C or a thread's index on a CPU.
[[nodiscard]] std::string emit_source(const ir::kernel_module& module, const dialect& language, math_mode mode);

}  // namespace lockstep::compiler
