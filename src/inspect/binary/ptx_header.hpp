// The little that can be learnt from PTX without parsing it.
#pragma once

#include <lockstep/inspect/code_file.hpp>

#include <string_view>
#include <vector>

namespace lockstep::inspect::binary {

/// The "8.5" with which the text begins, or none.
[[nodiscard]] version version_at(std::string_view text);

/// All of the text as one module, with its `.version` and `.target` if it has them.
[[nodiscard]] code_module describe_ptx(std::string_view text);

/// Throws `value_error`, with the line, if the text stops inside a function or a statement.
void check_is_whole(std::string_view text, std::string_view file_name);

/// The mangled names of its kernels and of the functions that other modules can call.
[[nodiscard]] std::vector<std::string_view> functions_in_ptx(std::string_view text);

}  // namespace lockstep::inspect::binary
