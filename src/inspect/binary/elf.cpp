#include "inspect/binary/elf.hpp"

#include <algorithm>

namespace lockstep::inspect::binary {

elf_file::elf_file(const region& bytes) : header_(bytes.read<Elf64_Ehdr>(0, "the ELF header")) {
  if (!is_elf(bytes.bytes())) bytes.fail(0, "this should be an ELF header");
  if (header_.e_ident[EI_CLASS] != ELFCLASS64 || header_.e_ident[EI_DATA] != ELFDATA2LSB) {
    bytes.fail(EI_CLASS, "CUDA code is in 64-bit little-endian ELF files, and this header says otherwise");
  }
  if (header_.e_phnum != 0) {
    static_cast<void>(bytes.part(header_.e_phoff, header_.e_phnum * sizeof(Elf64_Phdr), "the table of segments"));
  }
  if (header_.e_shoff == 0) return;

  // A count or an index that does not fit the header is in the first entry of the table.
  const auto first = bytes.read<Elf64_Shdr>(header_.e_shoff, "the table of sections");
  const std::uint64_t count = header_.e_shnum != 0 ? header_.e_shnum : static_cast<std::uint32_t>(first.sh_size);
  const std::uint64_t names_index = header_.e_shstrndx != SHN_XINDEX ? header_.e_shstrndx : first.sh_link;
  const region table = bytes.part(header_.e_shoff, count * sizeof(Elf64_Shdr), "the table of sections");
  const auto entry = [&](std::uint64_t i) {
    return table.read<Elf64_Shdr>(i * sizeof(Elf64_Shdr), "a section's entry");
  };
  const region names =
      bytes.part(entry(names_index).sh_offset, entry(names_index).sh_size, "the names of the sections");

  constexpr std::size_t longest_name = 16'384;  // bounds the work on a table without NULs
  for (std::uint64_t i = 1; i < count; ++i) {
    const Elf64_Shdr one = entry(i);
    // A cubin has types of its own for shared, local and global memory, which have a size and no bytes.
    const bool may_be_absent = is_cubin() && one.sh_type >= SHT_LOPROC;
    if (one.sh_type == SHT_NOBITS || one.sh_type == SHT_NULL || one.sh_size == 0) continue;
    if (may_be_absent && !bytes.holds(one.sh_offset, one.sh_size)) continue;
    if (one.sh_name >= names.size()) table.fail(i * sizeof one, "a section's name is outside the table of names");
    sections_.push_back({until_nul(names.bytes().substr(one.sh_name, longest_name)), one.sh_addr,
                         bytes.part(one.sh_offset, one.sh_size, "a section")});
  }
  std::ranges::sort(sections_, {}, [](const section& one) { return one.data.offset(); });
}

const section* elf_file::find(std::string_view name) const {
  const auto found = std::ranges::find(sections_, name, &section::name);
  return found != sections_.end() ? &*found : nullptr;
}

}  // namespace lockstep::inspect::binary
