#include "inspect/binary/cubin.hpp"

#include "inspect/binary/ptx_header.hpp"

namespace lockstep::inspect::binary {
namespace {

/// The second layout came with sm_100, and CUDA 13 uses it for every GPU.
bool has_first_layout(const elf_file& cubin) { return cubin.header().e_ident[EI_ABIVERSION] < 8; }

/// CUDA 13 marks sm_90a and its like in a list of records: format, attribute, and a value or the size of one.
bool is_marked_specific(const elf_file& cubin) {
  struct record {
    std::uint8_t format, attribute;
    std::uint16_t value;
  };
  constexpr std::uint8_t sized = 4, specific = 9;
  const section* list = cubin.find(".nv.compat");
  for (std::size_t at = 0; list != nullptr && list->data.holds(at, sizeof(record));) {
    const auto one = list->data.read<record>(at, "a record");
    if (one.attribute == specific) return one.value != 0;
    at += sizeof one + (one.format == sized ? one.value : 0);
  }
  return false;
}

}  // namespace

target target_of(const elf_file& cubin) {
  const std::uint32_t flags = cubin.header().e_flags;
  const bool is_first = has_first_layout(cubin);
  constexpr std::uint32_t first_specific_flag = 0x800, second_specific_flag = 0x8;
  const bool is_specific =
      is_first ? (flags & first_specific_flag) != 0 : (flags & second_specific_flag) != 0 || is_marked_specific(cubin);
  return {static_cast<int>((is_first ? flags : flags >> 8) & 0xFF), is_specific ? 'a' : '\0'};
}

version toolkit_of(const elf_file& cubin) {
  if (has_first_layout(cubin)) {
    const int release = static_cast<int>(cubin.header().e_version & 0xFF);  // 124 for CUDA 12.4
    return release >= 50 ? version{release / 10, release % 10} : version{};
  }
  const section* note = cubin.find(".note.nv.tkinfo");
  constexpr std::string_view lead = ", release ";
  const std::size_t at = note != nullptr ? note->data.bytes().find(lead) : std::string_view::npos;
  return at != std::string_view::npos ? version_at(note->data.bytes().substr(at + lead.size())) : version{};
}

std::vector<std::string_view> functions_of(const elf_file& cubin) {
  constexpr std::string_view prefix = ".text.";
  std::vector<std::string_view> names;
  for (const section& one : cubin.sections()) {
    if (one.name.starts_with(prefix)) names.push_back(one.name.substr(prefix.size()));
  }
  return names;
}

}  // namespace lockstep::inspect::binary
