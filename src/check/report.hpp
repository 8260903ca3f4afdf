// What the checker tells the user.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace lockstep::check {

/// The exit status of a program in which a mistake was found.
inline constexpr int failure_status = 66;

struct report {
  std::string place;  ///< FILE:LINE
  std::string mistake;
  std::string kernel;
  std::vector<std::string> details;
  std::string_view remedy;
};

/// Writes it to standard error.
void publish(const report& found);

/// If there has been a report, says how many and ends the process with `failure_status`.
void exit_if_reported();

/// For a mistake after which the kernel cannot go on.
[[noreturn]] void publish_and_exit(const report& found);

}  // namespace lockstep::check
