// The sections of a 64-bit ELF file, which may be the host's or a cubin.
#pragma once

#include <elf.h>

#include <cstdint>
#include <string_view>
#include <vector>

#include "inspect/binary/region.hpp"

namespace lockstep::inspect::binary {

struct section {
  std::string_view name;
  std::uint64_t address;
  region data;
};

class elf_file {
public:
  /// Throws `value_error`.
  explicit elf_file(const region& bytes);

  [[nodiscard]] const Elf64_Ehdr& header() const { return header_; }
  /// Those that have bytes in the file, in the file's order.
  [[nodiscard]] const std::vector<section>& sections() const { return sections_; }
  [[nodiscard]] const section* find(std::string_view name) const;
  [[nodiscard]] bool is_cubin() const { return header_.e_machine == EM_CUDA; }
  /// Whether it names a loader, as a position-independent executable does and a library does not.
  [[nodiscard]] bool is_program() const { return header_.e_type == ET_EXEC || find(".interp") != nullptr; }

private:
  Elf64_Ehdr header_;
  std::vector<section> sections_;
};

[[nodiscard]] inline bool is_elf(std::string_view bytes) { return bytes.starts_with(ELFMAG); }

}  // namespace lockstep::inspect::binary
