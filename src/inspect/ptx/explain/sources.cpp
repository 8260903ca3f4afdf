#include "inspect/ptx/explain/sources.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <utility>

#include "inspect/ptx/words.hpp"
#include "os/files.hpp"

namespace lockstep::inspect::ptx {
namespace {

namespace fs = std::filesystem;

constexpr std::uintmax_t largest_source = 32 << 20;
constexpr std::size_t longest_line = 400;

bool is_library(std::string_view path) {
  return path.starts_with("/usr/include/") || path.starts_with("/usr/lib/") || has(path, "include/lockstep/") ||
         has(path, "/site-packages/") || has(path, "/lib/clang/") || has(path, "/include/cccl/") ||
         (has(path, "/cuda") && has(path, "/targets/")) || (has(path, "/local/cuda") && has(path, "/include/"));
}

std::vector<std::string> read_lines(const fs::path& file) {
  constexpr std::string_view endings =
      " .cu .cuh .c .cc .cpp .cxx .h .hh .hpp .hxx .inc .inl .ipp .cl .hip .py .jl .rs .f90 .cuf ";
  std::error_code failure;
  if (!has(endings, " " + file.extension().string() + " ") || !fs::is_regular_file(file, failure)) return {};
  if (fs::file_size(file, failure) > largest_source) return {};
  const std::string whole = os::read_file(file).value_or("");
  std::vector<std::string> lines;
  for (std::size_t start = whole.starts_with("\xEF\xBB\xBF") ? 3 : 0; start < whole.size();) {
    const std::size_t end = std::min(whole.find('\n', start), whole.size());
    lines.emplace_back(trimmed(std::string_view{whole}.substr(start, std::min(end - start, longest_line))));
    start = end + 1;
  }
  return lines;
}

bool in_identifier(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

/// "in", of "const float* in". Empty for a parameter without a name.
std::string name_in(std::string_view declaration) {
  declaration = trimmed(declaration.substr(0, declaration.find_first_of("=[/")));
  std::size_t start = declaration.size();
  while (start > 0 && in_identifier(declaration[start - 1])) --start;
  const std::string name{declaration.substr(start)};
  const bool is_type = has(" int char short long float double const __restrict__ ", " " + name + " ");
  return start == 0 || is_type || declaration[start - 1] == ':' ? "" : name;
}

/// Triton leaves out the constants, and adds unused parameters of its own at the end.
std::vector<std::string> triton_names(const function& code, const std::vector<std::string_view>& declared) {
  std::vector<std::string> names;
  for (const std::string_view one : declared) {
    if (!has(one, "constexpr")) names.emplace_back(trimmed(one.substr(0, one.find_first_of(":="))));
  }
  int used = 0;
  for (const operand& one : code.operands) {
    const symbol* named = code.symbol_of(one);
    if (named != nullptr && named->is == symbol::kind::parameter) used = std::max(used, named->position + 1);
  }
  return used == std::ssize(names) ? names : std::vector<std::string>{};
}

}  // namespace

std::string_view source_files::path_of(int file) const {
  const auto found = unit_.files.find(file);
  return found == unit_.files.end() ? std::string_view{} : found->second;
}

std::string_view source_files::text_of(int file, int line) {
  const auto [found, is_new] = lines_.try_emplace(file);
  std::vector<std::string>& lines = found->second;
  if (is_new) lines = read_lines(path_of(file));
  if (is_new && lines.empty())
    lines = read_lines(fs::path{ptx_file_}.parent_path() / fs::path{path_of(file)}.filename());
  return line >= 1 && line <= std::ssize(lines) ? lines[line - 1] : std::string_view{};
}

std::pair<int, int> source_files::users_of(int location) const {
  int inner = none;
  while (unit_.locations[location].inlined_at != none && is_library(path_of(unit_.locations[location].file))) {
    inner = std::exchange(location, unit_.locations[location].inlined_at);
  }
  return {location, inner};
}

source_line source_files::line_of(int location) {
  if (location == none) return {};
  const ptx::location& place = unit_.locations[users_of(location).first];
  if (place.line == 0) return {};
  const std::string_view path = path_of(place.file);
  return {path.empty() ? fmt::format("file {}", place.file) : std::string{path}, place.line,
          std::string{text_of(place.file, place.line)}};
}

std::string source_files::library_call_at(int location) const {
  const int inner = location == none ? none : users_of(location).second;
  const auto name = unit_.debug_strings.find(inner == none ? "" : unit_.locations[inner].routine);
  const std::string routine = name == unit_.debug_strings.end() ? "" : short_name(name->second);
  return has(routine, "operator") ? "" : routine;
}

std::string source_files::definition_of(const function& code) {
  constexpr int longest_head = 40, longest_prelude = 100;
  // Lockstep's kernels are inlined into an entry in a header, so the first line of the user's lies in the body.
  int first = code.source;
  for (const instruction& one : code.instructions) {
    if (first != none && !is_library(path_of(unit_.locations[first].file))) break;
    if (one.source != none) first = one.source;
    while (first != none && unit_.locations[first].inlined_at != none) {
      const int outer = unit_.locations[first].inlined_at;
      if (unit_.locations[outer].inlined_at == none && is_library(path_of(unit_.locations[outer].file))) break;
      first = outer;
    }
  }
  if (first == none) return "";
  const int file = unit_.locations[first].file, line = std::min(unit_.locations[first].line, 1 << 30);
  const std::string start = short_name(code.name) + "(";
  for (int head = line; head > std::max(line - longest_prelude, 0); --head) {
    const std::size_t at = text_of(file, head).find(start);
    if (at == std::string::npos || (at > 0 && in_identifier(text_of(file, head)[at - 1]))) continue;
    std::string text;
    for (int more = 0; more < longest_head; ++more) {
      text.append(text_of(file, head + more).substr(0, text_of(file, head + more).find("//"))).append(" ");
    }
    return text.substr(std::min(at + start.size() - 1, text.size()));
  }
  return "";
}

std::vector<std::string> source_files::parameter_names(const function& code) {
  const std::string definition = definition_of(code);
  const std::vector declared = items_of(definition);
  std::vector<std::string> names;
  if (code.source != none && path_of(unit_.locations[code.source].file).ends_with(".py")) {
    names = triton_names(code, declared);
  } else if (declared.size() == code.parameters.size()) {
    for (const std::string_view one : declared) names.push_back(name_in(one));
  }
  names.resize(code.parameters.size());
  for (std::size_t at = 0; at < names.size(); ++at) {
    if (names[at].empty()) names[at] = fmt::format("arg{}", at);
  }
  return names;
}

}  // namespace lockstep::inspect::ptx
