// Reports the mistakes of a launch on standard error.
#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <tuple>

#include "check/allocations.hpp"
#include "check/convergence.hpp"
#include "check/ordering.hpp"
#include "runtime/kernel.hpp"

namespace lockstep::check {

/// The buffer or variable that an address is in, or next to.
struct region {
  enum class kind : std::uint8_t { unknown, buffer, shared_variable, launch_shared };

  kind is = kind::unknown;
  std::uintptr_t address = 0;
  std::size_t bytes = SIZE_MAX;
  allocation* buffer = nullptr;
  std::string_view variable = {};

  [[nodiscard]] bool is_shared() const { return is == kind::shared_variable || is == kind::launch_shared; }
};

/// An access, and what it was to.
struct touched {
  access by;
  std::uintptr_t address = 0;
  std::size_t bytes = 0;
  region in;
};

/// A mistake is reported once, however many threads and launches make it.
struct known_mistakes {
  std::set<std::tuple<const runtime::kernel*, site, site>> by_site;
  std::set<std::string> by_line;
};

/// If there has been a report, says how many and ends the process with a status of failure.
void exit_if_reported();

class findings {
public:
  findings(const runtime::kernel_launch& launch, const call_tree& calls, known_mistakes& known)
      : launch_(launch), calls_(calls), known_(known) {}

  void race(const touched& latest, const access& earlier);
  void unwritten(const touched& read);

  // The kernel cannot go on after these.
  [[noreturn]] void out_of_bounds(const touched& stray) const;
  [[noreturn]] void bad_index(const access& by, std::int64_t index, std::string_view into) const;
  [[noreturn]] void division_by_zero(const access& by) const;
  [[noreturn]] void divergence(std::uint32_t block, const convergence::outcome& outcome,
                               std::span<const stop> stops) const;

private:
  [[nodiscard]] bool is_new(site first, site second);
  void publish(site where, std::string_view mistake, const std::vector<std::string>& details, std::string remedy) const;
  [[nodiscard]] std::string line_of(site where) const;
  [[nodiscard]] std::string calls_to(site where) const;
  [[nodiscard]] std::string thread_name(int thread) const;
  [[nodiscard]] std::string block_name(std::uint32_t block) const;
  [[nodiscard]] std::string describe_access(const touched& what) const;
  [[nodiscard]] std::string describe_access(const access& by, std::string_view what) const;
  [[nodiscard]] std::string threads_at(const stop& place, const convergence::outcome& outcome,
                                       std::span<const stop> stops) const;

  const runtime::kernel_launch& launch_;
  const call_tree& calls_;
  known_mistakes& known_;
};

}  // namespace lockstep::check
