// What the operating system allows this process: cores and memory, control groups included.
#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace lockstep::os {

/// The cores in the process's affinity mask, or fewer under a CPU quota.
[[nodiscard]] int usable_cores();

/// The numbers of the cores in the process's affinity mask.
[[nodiscard]] std::vector<int> allowed_cores();

/// The limit on the processor time of a control group, which all of its processes share.
struct cpu_quota {
  std::filesystem::path group;
  int cores;  ///< rounded up
};

/// Those of this process's control group and of the groups above it. `root` is where /proc and /sys are.
[[nodiscard]] std::vector<cpu_quota> cpu_quotas(const std::filesystem::path& root = "/");

/// Lines for `field_of`, such as "model name" and "flags".
[[nodiscard]] std::string describe_first_core();
/// Of one core. Not positive if it is unknown.
[[nodiscard]] int level2_cache_bytes();

/// Physical memory, or less under a memory limit.
[[nodiscard]] std::size_t host_memory_total();
/// What could be touched now without swapping or being killed.
[[nodiscard]] std::size_t host_memory_available();
/// The anonymous memory that the process has touched.
[[nodiscard]] std::size_t host_memory_resident();

/// What follows `key` and a colon or blanks, on the first line of `text` that starts with it.
[[nodiscard]] std::optional<std::string_view> field_of(std::string_view text, std::string_view key);

/// An environment variable; empty if it is not set.
[[nodiscard]] std::string environment(const char* name);

}  // namespace lockstep::os
