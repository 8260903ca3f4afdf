#include "check/symbols.hpp"

#include <lockstep/error.hpp>

#include <fmt/core.h>

#include <filesystem>
#include <map>
#include <sstream>

#include "os/process.hpp"
#include "os/shared_library.hpp"

namespace lockstep::check {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> lines_from(const std::vector<std::string>& command) {
  const auto answer = os::run_process(command);
  if (answer.status != 0)
    throw error{fmt::format("the checker needs {}, which failed:\n{}", command[0], answer.output)};
  std::vector<std::string> lines;
  std::istringstream text{answer.output};
  for (std::string line; std::getline(text, line);) lines.push_back(line);
  return lines;
}

bool is_users(std::string_view line) {
  const auto has = [&](std::string_view part) { return line.find(part) != std::string_view::npos; };
  return !line.starts_with("??") && !line.ends_with(":?") && !line.starts_with("addr2line:") &&
         !line.starts_with("/usr/include/") && !has("/include/lockstep/") && !has("/include/lockstep-") &&
         !has("/include/c++/") && !has("ls::compile") && !has("<stdin>");
}

std::vector<std::string> lines_at(const void* return_address) {
  const os::loaded_image in = os::image_holding(return_address);
  // Libraries are not the user's source, even if they have their lines.
  if (in.is_library_file) return {};

  std::error_code ignored;
  const std::string here = fs::current_path(ignored) / "";
  const std::uintptr_t call = reinterpret_cast<std::uintptr_t>(return_address) - 1 - in.base;
  std::vector<std::string> lines;
  for (const std::string& raw : lines_from({"addr2line", "--inlines", "--exe", in.file, fmt::format("{:#x}", call)})) {
    const std::string line = fs::path{raw.substr(0, raw.find(" (discriminator"))}.lexically_normal();
    if (is_users(line)) lines.push_back(line.substr(line.starts_with(here) ? here.size() : 0));
  }
  return lines;
}

/// Their addresses count from the start of the file's thread-local block.
std::vector<thread_local_variable> thread_local_symbols(const std::string& file) {
  std::vector<thread_local_variable> found;
  for (std::string name : lines_from({"nm", "--defined-only", "--demangle", "--numeric-sort", "--format=sysv", file})) {
    // name | value | class | type | size | line | section, read from the right since a name may hold a bar
    std::vector<std::string> fields;
    for (std::size_t bar = name.rfind('|'); fields.size() < 6 && bar != std::string::npos; bar = name.rfind('|')) {
      fields.insert(fields.begin(), name.substr(bar + 1));
      name.resize(bar);
    }
    if (fields.size() < 6 || !fields[2].ends_with("TLS")) continue;
    name.resize(name.find_last_not_of(' ') + 1);
    found.push_back(
        {name, std::strtoull(fields[0].c_str(), nullptr, 16), std::strtoull(fields[3].c_str(), nullptr, 16)});
  }
  return found;
}

}  // namespace

std::vector<std::string> source_lines(const std::vector<const void*>& return_addresses) {
  static auto& known = *new std::map<const void*, std::vector<std::string>>;  // never destroyed: globals may launch
  std::vector<std::string> lines;
  for (const void* address : return_addresses) {
    if (!known.contains(address)) known.emplace(address, lines_at(address));
    lines.insert(lines.end(), known[address].begin(), known[address].end());
  }
  return lines;
}

std::vector<thread_local_variable> thread_local_variables(const void* code) {
  static auto& known = *new std::map<std::string, std::vector<thread_local_variable>>;
  const os::loaded_image in = os::image_holding(code);
  if (!known.contains(in.file)) known.emplace(in.file, thread_local_symbols(in.file));

  std::vector<thread_local_variable> variables = known[in.file];
  for (thread_local_variable& variable : variables) variable.address += in.thread_local_base;
  return variables;
}

}  // namespace lockstep::check
