// Text for a terminal.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace lockstep::inspect {

enum class ink : std::uint8_t { bold, faint, red, green, yellow, blue, magenta, cyan };

/// Colours text, or leaves it plain. Pad a column before painting it.
struct painter {
  bool in_colour = false;

  /// In colour if standard output is a terminal, `NO_COLOR` is unset and `TERM` is not "dumb".
  [[nodiscard]] static painter for_standard_output();

  [[nodiscard]] std::string operator()(ink colour, std::string_view text) const;
};

/// Text from a file, made safe to print: a control character other than a tab becomes the like of `\x1b`.
[[nodiscard]] std::string printable(std::string_view text);

}  // namespace lockstep::inspect
