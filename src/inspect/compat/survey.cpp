#include "inspect/compat/survey.hpp"

#include <lockstep/error.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "inspect/binary/cubin.hpp"
#include "inspect/binary/ptx_header.hpp"
#include "inspect/ptx/words.hpp"

namespace lockstep::inspect::compat {
namespace {

/// Every module of a file is checked for damage if together they are no larger than this.
constexpr std::size_t most_checked = 32 << 20;
/// A larger module is taken to hold functions. One without any has 1 to 10 KiB.
constexpr std::size_t largest_empty = 32 << 10;

bool is_readable(const code_module& code) {
  return (code.kind == code_kind::machine_code || code.kind == code_kind::ptx) && code.codec != compression::unknown;
}

const code_module* smallest_of(const fatbin& one) {
  const code_module* best = nullptr;
  for (const code_module& code : one.modules) {
    if (is_readable(code) && (best == nullptr || code.bytes < best->bytes)) best = &code;
  }
  return best;
}

struct facts {
  std::optional<std::string> function;
  version toolkit;
};

facts look_into(const code_file& file, const code_module& code) {
  const std::string bytes = file.contents(code);
  const auto first = [](const auto& names) {
    return names.empty() ? std::nullopt : std::optional<std::string>{names[0]};
  };
  if (code.kind == code_kind::ptx) return {first(binary::functions_in_ptx(bytes)), {}};
  const std::string name = fmt::format("{}: the cubin at offset {}", file.name(), code.offset);
  const binary::elf_file cubin{{bytes, name}};
  return {first(binary::functions_of(cubin)), binary::toolkit_of(cubin)};
}

bool holds_functions(const code_file& file, const fatbin& one) {
  const code_module* code = smallest_of(one);
  if (code == nullptr) return !one.modules.empty();
  return code->bytes > largest_empty || look_into(file, *code).function.has_value();
}

void check_has_code(const code_file& file) {
  if (file.fatbins().empty()) {
    throw value_error{fmt::format(
        "{}: this {} holds no CUDA code; if it loads a library that does, or compiles as it runs, give that library or "
        "its PTX",
        file.name(), to_string(file.format()))};
  }
  if (file.format() != file_format::ptx) return;
  const code_module& code = file.fatbins().front().modules.front();
  if (code.ptx_version == version{} || code.compiled_for == target{}) {
    throw value_error{fmt::format(
        "{}: line 1: this is text, but does not begin with the .version and .target of PTX; give a whole module, a "
        "binary, or source whose name ends in .cu or .cpp",
        file.name())};
  }
  binary::check_is_whole(file.contents(code), file.name());
}

void check_for_damage(const code_file& file) {
  std::size_t total = 0;
  for (const fatbin& one : file.fatbins()) {
    for (const code_module& code : one.modules) total += code.bytes;
  }
  if (total > most_checked) return;
  for (const fatbin& one : file.fatbins()) {
    for (const code_module& code : one.modules) {
      if (is_readable(code) && one.role != fatbin_role::embedded) look_into(file, code);
    }
  }
}

/// A cubin names its toolkit. PTX only hints at it, since two releases may write the same version.
version toolkit_of(const code_file& file) {
  const code_module* cubin = nullptr;
  version ptx;
  for (const fatbin& one : file.fatbins()) {
    for (const code_module& code : one.modules) {
      ptx = std::max(ptx, code.ptx_version);
      const bool serves = code.kind == code_kind::machine_code && is_readable(code) && code.bytes <= most_checked;
      if (serves && one.role != fatbin_role::embedded && (cubin == nullptr || code.bytes < cubin->bytes)) cubin = &code;
    }
  }
  const version named = cubin != nullptr ? look_into(file, *cubin).toolkit : version{};
  const toolkit* hinted = find_toolkit(ptx);
  return named != version{} || hinted == nullptr ? named : hinted->cuda;
}

}  // namespace

survey::survey(code_file opened) : file(std::move(opened)) {
  check_has_code(file);
  check_for_damage(file);
  toolkit = toolkit_of(file);

  const file_format format = file.format();
  const bool is_linked = format == file_format::executable || format == file_format::shared_library;
  const bool is_bare = format == file_format::ptx || format == file_format::cubin || format == file_format::fatbin;
  for (const fatbin& one : file.fatbins()) {
    if (one.role == fatbin_role::embedded) {
      embedded.push_back(&one);
      continue;
    }
    uses_runtime |= !one.section.empty();
    // The runtime loads a fatbin when one of its kernels is wanted, but a file of its own is loaded as a whole.
    if (!is_bare && !holds_functions(file, one)) continue;
    if (one.role == fatbin_role::relocatable) relocatable.push_back(&one);
    if (one.role != fatbin_role::relocatable || !is_linked) required.push_back(&one);
  }
}

std::string describe(const code_file& file, const fatbin& one) {
  const code_module* code = smallest_of(one);
  if (code == nullptr || code->bytes > most_checked) return one.member;
  const std::string function = ptx::demangled(look_into(file, *code).function.value_or("").substr(0, 1000));
  const std::string& origin = one.member.empty() ? code->source : one.member;
  return origin.empty() || function.empty() ? function + origin : fmt::format("{} in {}", function, origin);
}

}  // namespace lockstep::inspect::compat
