// What a cubin says of itself.
#pragma once

#include <lockstep/inspect/gpus.hpp>

#include <string_view>
#include <vector>

#include "inspect/binary/elf.hpp"

namespace lockstep::inspect::binary {

[[nodiscard]] target target_of(const elf_file& cubin);

/// The release of CUDA that made it, or none.
[[nodiscard]] version toolkit_of(const elf_file& cubin);

/// The mangled names of its kernels and other functions.
[[nodiscard]] std::vector<std::string_view> functions_of(const elf_file& cubin);

}  // namespace lockstep::inspect::binary
