// NVIDIA's container of modules. It is undocumented: the layout was read from what nvcc 12 and 13 write.
#pragma once

#include <lockstep/inspect/code_file.hpp>

#include "inspect/binary/elf.hpp"

namespace lockstep::inspect::binary {

[[nodiscard]] bool is_fatbin(std::string_view bytes);

/// Of bytes that are nothing but fatbins and padding. Throws `value_error`.
[[nodiscard]] std::vector<fatbin> read_fatbins(const region& bytes);

/// Those among other data. What only begins like one is passed over.
[[nodiscard]] std::vector<fatbin> search_fatbins(const region& bytes);

/// Those of an object, an executable or a shared library; or a cubin, as one fatbin. Throws `value_error`.
[[nodiscard]] std::vector<fatbin> fatbins_of_elf(const region& bytes, const elf_file& elf);

[[nodiscard]] inline bool is_archive(std::string_view bytes) { return bytes.starts_with("!<arch>\n"); }
/// Throws `value_error`.
[[nodiscard]] std::vector<fatbin> fatbins_of_archive(const region& bytes);

/// Throws `value_error`.
[[nodiscard]] std::string decompress(const region& file, const code_module& code);

}  // namespace lockstep::inspect::binary
