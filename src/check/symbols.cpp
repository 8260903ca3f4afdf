#include "check/symbols.hpp"

#include <lockstep/error.hpp>

#include <fmt/core.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <span>
#include <sstream>

#include "os/process.hpp"

namespace lockstep::check {
namespace {

namespace fs = std::filesystem;

/// The program, a library, or a kernel that was compiled from text.
struct image {
  std::uintptr_t member = 0;
  std::string file;
  std::uintptr_t base = 0;
  std::uintptr_t thread_local_base = 0;  ///< 0 until the calling thread has used one of its variables
};

image image_of(const void* code) {
  image found;
  found.member = reinterpret_cast<std::uintptr_t>(code);
  const auto look_in = [](dl_phdr_info* loaded, std::size_t, void* out) {
    auto& wanted = *static_cast<image*>(out);
    const auto holds_it = [&](const auto& part) {
      return wanted.member - loaded->dlpi_addr - part.p_vaddr < part.p_memsz;
    };
    if (std::ranges::none_of(std::span{loaded->dlpi_phdr, loaded->dlpi_phnum}, holds_it)) return 0;
    // The program's own file may have no name any more.
    wanted.file = *loaded->dlpi_name != '\0' ? loaded->dlpi_name : fmt::format("/proc/{}/exe", getpid());
    wanted.base = loaded->dlpi_addr;
    wanted.thread_local_base = reinterpret_cast<std::uintptr_t>(loaded->dlpi_tls_data);
    return 1;
  };
  dl_iterate_phdr(look_in, &found);
  return found;
}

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
  const image in = image_of(return_address);
  // Libraries are not the user's source, even if they have their lines.
  if (!in.file.starts_with("/proc/")) return {};

  std::error_code ignored;
  const std::string here = fs::current_path(ignored) / "";
  std::vector<std::string> lines;
  for (const std::string& raw :
       lines_from({"addr2line", "--inlines", "--exe", in.file, fmt::format("{:#x}", in.member - 1 - in.base)})) {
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
    for (std::size_t bar = 0; fields.size() < 6 && (bar = name.rfind('|')) != std::string::npos; name.resize(bar)) {
      fields.insert(fields.begin(), name.substr(bar + 1));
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
  const image in = image_of(code);
  if (!known.contains(in.file)) known.emplace(in.file, thread_local_symbols(in.file));

  std::vector<thread_local_variable> variables = known[in.file];
  for (thread_local_variable& variable : variables) variable.address += in.thread_local_base;
  return variables;
}

}  // namespace lockstep::check
