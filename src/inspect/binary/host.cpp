// Finds the fatbins in the host's files.
#include <ar.h>

#include <algorithm>
#include <charconv>
#include <optional>

#include "inspect/binary/cubin.hpp"
#include "inspect/binary/fatbin.hpp"

namespace lockstep::inspect::binary {
namespace {

constexpr std::size_t longest_name = 255;

fatbin cubin_as_fatbin(const region& bytes, const elf_file& cubin) {
  fatbin one;
  one.offset = bytes.offset();
  code_module& code = one.modules.emplace_back();
  code.kind = code_kind::machine_code;
  code.compiled_for = target_of(cubin);
  code.debug = cubin.find(".debug_info") != nullptr;
  code.offset = bytes.offset();
  code.stored_bytes = code.bytes = bytes.size();
  return one;
}

/// The addresses of the fatbins that nvcc's link step made. One is 0 where a relocation has yet to fill it in.
std::vector<std::uint64_t> prelinked_addresses(const elf_file& elf) {
  struct wrapper {
    std::uint32_t magic, version;
    std::uint64_t fatbin, parts;
  };
  std::vector<std::uint64_t> addresses;
  const section* list = elf.find(".nvFatBinSegment");
  for (std::size_t at = 0; list != nullptr && list->data.holds(at, sizeof(wrapper)); at += sizeof(wrapper)) {
    const auto one = list->data.read<wrapper>(at, "a wrapper");
    if (one.version == 2) addresses.push_back(one.fatbin);
  }
  std::ranges::sort(addresses);
  return addresses;
}

fatbin_role role_in(const section& place, const fatbin& one, const std::vector<std::uint64_t>& prelinked) {
  if (place.name == "__nv_relfatbin") return fatbin_role::relocatable;
  if (place.name != ".nv_fatbin") return fatbin_role::embedded;
  const bool has_ptx = std::ranges::count(one.modules, code_kind::ptx, &code_module::kind) > 0;
  const bool is_named = std::ranges::binary_search(prelinked, place.address + (one.offset - place.data.offset())) ||
                        std::ranges::binary_search(prelinked, 0U);
  return is_named && !has_ptx ? fatbin_role::prelinked : fatbin_role::registered;
}

std::optional<std::size_t> decimal_in(std::string_view field) {
  std::size_t number = 0;
  return std::from_chars(field.begin(), field.end(), number).ec == std::errc{} ? std::optional{number} : std::nullopt;
}

/// A short name ends in a slash. A long one is given as "/N", its place in the member called "//".
std::string_view member_name(std::string_view field, std::string_view long_names) {
  const auto place = field.starts_with('/') ? decimal_in(field.substr(1)) : std::nullopt;
  if (place && *place < long_names.size()) field = long_names.substr(*place, longest_name);
  field = field.substr(0, field.find('\n'));
  return field.substr(0, field.find_last_not_of("/ ") + 1);
}

}  // namespace

std::vector<fatbin> fatbins_of_elf(const region& bytes, const elf_file& elf) {
  if (elf.is_cubin()) return {cubin_as_fatbin(bytes, elf)};
  if (elf.sections().empty()) {  // stripped of its table
    std::vector<fatbin> found = search_fatbins(bytes);
    for (fatbin& one : found) one.role = fatbin_role::embedded;
    return found;
  }

  const std::vector<std::uint64_t> prelinked = prelinked_addresses(elf);
  std::vector<fatbin> all;
  std::size_t done = 0;
  for (const section& place : elf.sections()) {
    if (place.data.offset() < done) place.data.fail(0, "two sections overlap");
    done = place.data.offset() + place.data.size();
    // NVIDIA's libraries keep most of their code in ordinary data, where cuobjdump does not look.
    const bool is_for_fatbins = place.name == ".nv_fatbin" || place.name == "__nv_relfatbin";
    if (place.name.starts_with(".debug")) continue;
    for (fatbin& one : is_for_fatbins ? read_fatbins(place.data) : search_fatbins(place.data)) {
      one.section = place.name.substr(0, longest_name);
      one.role = role_in(place, one, prelinked);
      all.push_back(std::move(one));
    }
  }
  return all;
}

std::vector<fatbin> fatbins_of_archive(const region& bytes) {
  std::vector<fatbin> all;
  std::string_view long_names;
  for (std::size_t at = SARMAG; at < bytes.size();) {
    const auto header = bytes.read<ar_hdr>(at, "the header of an archive's member");
    const auto size = decimal_in({header.ar_size, sizeof header.ar_size});
    if (!size || std::string_view{header.ar_fmag, sizeof header.ar_fmag} != ARFMAG) {
      bytes.fail(at, "the header of an archive's member should begin here");
    }
    const region member = bytes.part(at + sizeof header, *size, "an archive's member");
    at += sizeof header + *size + *size % 2;

    const std::string_view name{header.ar_name, sizeof header.ar_name};
    if (name.starts_with("// ")) long_names = member.bytes();
    std::vector<fatbin> found;
    if (is_elf(member.bytes())) found = fatbins_of_elf(member, elf_file{member});
    if (is_fatbin(member.bytes())) found = read_fatbins(member);
    for (fatbin& one : found) {
      one.member = member_name(name, long_names);
      all.push_back(std::move(one));
    }
  }
  return all;
}

}  // namespace lockstep::inspect::binary
