// lockstep devices
#include <lockstep/device.hpp>
#include <lockstep/error.hpp>

#include <fmt/ranges.h>

#include "commands.hpp"
#include "runtime/diagnostics.hpp"
#include "runtime/registry.hpp"

namespace lockstep::cli {
namespace {

void print_row(std::string_view label, std::string_view text) {
  if (!text.empty()) fmt::print("  {:<14} {}\n", label, text);
}

double gibibytes(std::size_t bytes) { return static_cast<double>(bytes) / (1 << 30); }

void describe_without_kernels(const device& one, const device_properties& limits) {
  print_row("API", fmt::format("{} (driver {}); arrays only, and only when named", one.api(), limits.driver));
  print_row("version", limits.architecture);
  print_row("compute units", std::to_string(limits.compute_units));
  print_row("memory", fmt::format("{:.1f} GiB", gibibytes(limits.memory_bytes)));
  print_row("lacks", limits.lacks.empty() ? "nothing" : fmt::to_string(fmt::join(limits.lacks, ", ")));
}

void describe(const device& one, bool is_default) {
  const device_properties& limits = one.properties();
  fmt::print("{}: {}{}\n", one.id(), one.name(), is_default ? " (default)" : "");
  if (limits.max_block_threads == 0) return describe_without_kernels(one, limits);
  print_row("API", limits.driver.empty() ? one.api() : fmt::format("{} (driver for {})", one.api(), limits.driver));
  print_row("architecture", limits.architecture);
  print_row(runtime::backend_of(runtime::state_of(one)).compute_units, std::to_string(limits.compute_units));
  print_row("memory", fmt::format("{:.1f} GiB", gibibytes(limits.memory_bytes)));
  print_row("warp", fmt::format("{} threads", limits.warp_size));
  print_row("block",
            fmt::format("{} threads, within {}", limits.max_block_threads, fmt::join(limits.max_block, " x ")));
  print_row("grid", fmt::format("{} blocks", fmt::join(limits.max_grid, " x ")));
  print_row("shared memory", fmt::format("{} KiB a block", limits.max_shared_bytes / 1024));
}

}  // namespace

void list_devices() {
  // Whoever set LOCKSTEP_DEVICE to an absent device needs this list most of all.
  std::string default_id;
  try {
    default_id = default_device().id();
  } catch (const device_error& absent) {
    runtime::warn_once(absent.what());
  }

  for (const device& one : devices()) describe(one, one.id() == default_id);
  for (const runtime::backend& each : runtime::backends()) {
    if (!each.only_if_named) continue;
    for (const device& one : devices(each.api)) describe(one, one.id() == default_id);
  }
  for (const missing_backend& missing : missing_backends()) {
    fmt::print("{}: not available\n  {}\n", missing.api, missing.reason);
  }
}

}  // namespace lockstep::cli
