#include "os/resources.hpp"

#include "os/files.hpp"

#include <fmt/core.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <fstream>
#include <numeric>
#include <sstream>
#include <thread>

namespace lockstep::os {
namespace {

namespace fs = std::filesystem;

/// Nothing for "max" and "-1", which is how control groups say "no limit".
std::optional<std::size_t> leading_number(std::optional<std::string_view> text) {
  std::size_t value = 0;
  if (!text || std::from_chars(text->data(), text->data() + text->size(), value).ec != std::errc{}) return {};
  return value;
}

std::string text_of(const fs::path& file) { return read_file(file).value_or(""); }
std::optional<std::size_t> number_in(const fs::path& file) { return leading_number(text_of(file)); }

/// The folders of this process's control group and of those above it, under both versions of the interface.
std::vector<fs::path> control_groups(std::string_view controller, const fs::path& root = "/") {
  std::vector<fs::path> folders;
  const auto add = [&](fs::path folder, const fs::path& group) {
    folders.push_back(folder);
    for (const fs::path& part : group.relative_path()) folders.push_back(folder /= part);
  };
  // A line is "number:controllers:group". Version 2 names no controllers, and version 1 may name several, in any order.
  const fs::path mounts = root / "sys/fs/cgroup";
  std::istringstream lines{text_of(root / "proc/self/cgroup")};
  for (std::string number, names, group;
       std::getline(lines, number, ':') && std::getline(lines, names, ':') && std::getline(lines, group);) {
    if (names.empty()) add(mounts, group);
    if (fmt::format(",{},", names).find(fmt::format(",{},", controller)) == std::string::npos) continue;
    std::error_code ignored;
    add(fs::exists(mounts / controller, ignored) ? mounts / controller : mounts / names, group);
  }
  return folders;
}

std::optional<std::size_t> core_quota(const fs::path& group) {
  auto quota = number_in(group / "cpu.cfs_quota_us");
  auto period = number_in(group / "cpu.cfs_period_us");
  if (const std::string both = text_of(group / "cpu.max"); !both.empty()) {
    quota = leading_number(both);
    period = leading_number(std::string_view{both}.substr(both.find(' ') + 1));
  }
  if (!quota || !period || *period == 0) return {};
  return (*quota + *period - 1) / *period;
}

std::optional<std::size_t> memory_limit(const fs::path& group) {
  const auto limit = number_in(group / "memory.max");
  return limit ? limit : number_in(group / "memory.limit_in_bytes");
}

/// Without cached files, which the kernel drops before it kills.
std::size_t memory_used(const fs::path& group) {
  const auto current = number_in(group / "memory.current");
  const std::size_t used = current ? *current : number_in(group / "memory.usage_in_bytes").value_or(0);
  const std::string details = text_of(group / "memory.stat");
  const auto bytes = [&](std::string_view key) {
    return leading_number(field_of(details, fmt::format("{}{}", current ? "" : "total_", key))).value_or(0);
  };
  return used - std::min(used, bytes("inactive_file") + bytes("active_file"));
}

std::size_t physical_memory() { return static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)); }

}  // namespace

int usable_cores() {
  auto cores = static_cast<int>(allowed_cores().size());
  for (const cpu_quota& each : cpu_quotas()) cores = std::min(cores, each.cores);
  return std::max(1, cores);
}

std::vector<int> allowed_cores() {
  std::vector<int> cores;
#ifdef __linux__
  if (cpu_set_t allowed; sched_getaffinity(getpid(), sizeof allowed, &allowed) == 0) {
    for (int core = 0; core < CPU_SETSIZE; ++core)
      if (CPU_ISSET(core, &allowed)) cores.push_back(core);
    return cores;
  }
#endif
  cores.resize(std::thread::hardware_concurrency());
  std::iota(cores.begin(), cores.end(), 0);
  return cores;
}

std::vector<cpu_quota> cpu_quotas(const fs::path& root) {
  std::vector<cpu_quota> quotas;
  for (const fs::path& group : control_groups("cpu", root))
    if (const auto cores = core_quota(group)) quotas.push_back({group, static_cast<int>(*cores)});
  return quotas;
}

std::string describe_first_core() {
  std::ifstream file{"/proc/cpuinfo"};  // on a large machine, all of it takes milliseconds to read
  std::string text;
  for (std::string line; std::getline(file, line) && !line.empty();) text += line + '\n';
  return text;
}

int level2_cache_bytes() { return static_cast<int>(sysconf(_SC_LEVEL2_CACHE_SIZE)); }

std::size_t host_memory_total() {
  std::size_t total = physical_memory();
  for (const fs::path& group : control_groups("memory")) total = std::min(total, memory_limit(group).value_or(total));
  return total;
}

std::size_t host_memory_available() {
  const auto kibibytes = leading_number(field_of(text_of("/proc/meminfo"), "MemAvailable"));
  std::size_t available = kibibytes ? *kibibytes * 1024 : physical_memory();
  for (const fs::path& group : control_groups("memory")) {
    if (const auto limit = memory_limit(group); limit && *limit < physical_memory()) {
      available = std::min(available, *limit - std::min(*limit, memory_used(group)));
    }
  }
  return available;
}

std::size_t host_memory_resident() {
  const std::string status = text_of("/proc/self/status");
  const auto anonymous = field_of(status, "RssAnon");
  return leading_number(anonymous ? anonymous : field_of(status, "VmRSS")).value_or(0) * 1024;
}

std::optional<std::string_view> field_of(std::string_view text, std::string_view key) {
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(text.size(), line.size() + 1));
    if (!line.starts_with(key)) continue;
    const std::size_t value = line.find_first_not_of(" \t:", key.size());
    if (value != std::string_view::npos && value > key.size()) return line.substr(value);
  }
  return {};
}

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace lockstep::os
