// The smallest files of each kind that holds GPU code, written byte by byte so that most tests need no toolkit.
#pragma once

#include <elf.h>
#include <fmt/core.h>

#include <cstdint>
#include <string>
#include <vector>

namespace lockstep::testing {

template <class... T>
std::string bytes_of(const T&... fields) {
  return (std::string{reinterpret_cast<const char*>(&fields), sizeof fields} + ...);
}

inline std::string padded(std::string bytes) { return bytes.append(-bytes.size() % 8, '\0'); }

inline std::string ptx_text(std::string_view version, std::string_view target) {
  return fmt::format(
      "// by hand\n.version {}\n.target {}\n.address_size 64\n.visible .entry _Z5scalePf(.param .u64 x)\n{{\n  "
      "ret;\n}}\n",
      version, target);
}

using named_bytes = std::vector<std::pair<std::string, std::string>>;

inline std::string elf_of(Elf64_Ehdr header, named_bytes sections) {
  std::string names{'\0'}, body, table = bytes_of(Elf64_Shdr{});
  sections.emplace_back(".shstrtab", "");
  for (const auto& [name, content] : sections) {
    Elf64_Shdr entry{};
    entry.sh_name = static_cast<std::uint32_t>(names.size());
    names += name + '\0';
    const std::string& held = name == ".shstrtab" ? names : content;
    entry.sh_type = SHT_PROGBITS;
    entry.sh_offset = sizeof header + body.size();
    entry.sh_size = held.size();
    body += padded(held);
    table += bytes_of(entry);
  }
  header.e_shoff = sizeof header + body.size();
  header.e_shnum = static_cast<std::uint16_t>(sections.size() + 1);
  header.e_shstrndx = static_cast<std::uint16_t>(sections.size());
  return (bytes_of(header) + body + table).replace(0, 6, ELFMAG "\2\1");
}

/// `type` is `ET_REL` for an object and `ET_DYN` for a shared library.
inline std::string host_file(std::uint16_t type, const named_bytes& sections) {
  Elf64_Ehdr header{};
  header.e_type = type;
  header.e_machine = EM_X86_64;
  return elf_of(header, sections);
}

/// As CUDA 12.4 writes it.
inline std::string cubin(int capability, bool has_kernel = true) {
  Elf64_Ehdr header{};
  header.e_ident[EI_ABIVERSION] = 7;
  header.e_machine = 190;
  header.e_version = 124;
  header.e_flags = capability;
  return elf_of(header, {{has_kernel ? ".text._Z5scalePf" : ".nv.info", "sixteen bytes..."}});
}

inline constexpr std::uint64_t lz4_flag = 0x2000, a_flag = 0x100000, f_flag = 0x200000;

/// One module of a fatbin. With `lz4_flag`, it is stored as a block of literals.
inline std::string entry(std::uint16_t kind, std::uint32_t capability, std::uint16_t major, std::uint16_t minor,
                         std::uint64_t flags, std::string content) {
  const std::uint64_t plain_bytes = (flags & lz4_flag) != 0 ? content.size() : 0;
  if (plain_bytes > 0) {
    content.insert(
        0, '\xF0' + std::string((plain_bytes - 15) / 255, '\xFF') + static_cast<char>((plain_bytes - 15) % 255));
  }
  const auto stored_bytes = static_cast<std::uint32_t>(plain_bytes > 0 ? content.size() : 0);
  content = padded(content);
  return bytes_of(kind, std::uint16_t{0x101}, 64U, std::uint64_t{content.size()}, stored_bytes, 0U, minor, major,
                  capability, 0U, 0U, flags | 0x11, std::uint64_t{0}, plain_bytes) +
         content;
}

inline std::string machine_code(int capability, std::uint64_t flags = 0) {
  return entry(2, capability, 1, 7, flags, cubin(capability));
}

inline std::string ptx_module(int capability, std::uint16_t major, std::uint16_t minor, std::uint64_t flags = 0) {
  return entry(1, capability, major, minor, flags,
               ptx_text(fmt::format("{}.{}", major, minor), fmt::format("sm_{}", capability)) + '\0');
}

inline std::string fatbin_of(const std::string& entries) {
  return bytes_of(0xBA55ED50U, std::uint16_t{1}, std::uint16_t{16}, std::uint64_t{entries.size()}) + entries;
}

inline std::string archive_of(const named_bytes& members) {
  std::string all = "!<arch>\n";
  for (const auto& [name, content] : members)
    all += fmt::format("{:<48}{:<10}`\n{}{}", name, content.size(), content, content.size() % 2 != 0 ? "\n" : "");
  return all;
}

}  // namespace lockstep::testing
