// Finding the fatbins in the host's files.
#pragma once

#include <lockstep/inspect/code_file.hpp>

#include <string_view>
#include <vector>

#include "inspect/binary/elf.hpp"

namespace lockstep::inspect::binary {

/// Those of an object, an executable or a shared library; or a cubin, as one fatbin. Throws `value_error`.
[[nodiscard]] std::vector<fatbin> fatbins_of_elf(const region& bytes, const elf_file& elf);

[[nodiscard]] inline bool is_archive(std::string_view bytes) { return bytes.starts_with("!<arch>\n"); }

/// Throws `value_error`.
[[nodiscard]] std::vector<fatbin> fatbins_of_archive(const region& bytes);

}  // namespace lockstep::inspect::binary
