#include "runtime/diagnostics.hpp"

#include "os/fork.hpp"

#include <fmt/core.h>

#include <array>
#include <cstdio>
#include <set>

namespace lockstep::runtime {
namespace {

struct warnings {
  os::process_mutex mutex;
  std::set<std::string, std::less<>> given;
};

}  // namespace

void warn_once(std::string_view text) {
  auto& state = os::immortal<warnings>();
  const std::scoped_lock lock{state.mutex};
  if (state.given.emplace(text).second) std::fputs(fmt::format("lockstep: warning: {}\n", text).c_str(), stderr);
}

void warn_unseen_failure(std::string_view what) {
  warn_once(fmt::format("the program ended without waiting for work that failed: {}", what));
}

std::string size_text(std::size_t bytes) {
  if (bytes < 1024) return fmt::format("{} bytes", bytes);
  constexpr std::array units{"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  double amount = static_cast<double>(bytes) / 1024;
  std::size_t unit = 0;
  for (; amount >= 1024; amount /= 1024) ++unit;
  return fmt::format("{:.2f} {}", amount, units[unit]);
}

std::string time_text(double seconds) {
  constexpr std::array units{"s", "ms", "us", "ns"};
  std::size_t unit = 0;
  for (; seconds > 0 && seconds < 0.9995 && unit + 1 < units.size(); seconds *= 1000) ++unit;
  int decimals = 0;  // for three digits after rounding
  if (seconds < 99.95) decimals = seconds < 9.995 ? 2 : 1;
  return fmt::format("{:.{}f} {}", seconds, decimals, units[unit]);
}

}  // namespace lockstep::runtime
