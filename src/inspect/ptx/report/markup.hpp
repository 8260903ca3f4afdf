// Text made safe for a page.
#pragma once

#include <lockstep/inspect/terminal.hpp>

namespace lockstep::inspect::ptx {

/// For an element's content or an attribute's value.
[[nodiscard]] inline std::string escaped(std::string_view text) {
  std::string safe;
  for (const char c : printable(text)) {
    switch (c) {
      case '&': safe += "&amp;"; break;
      case '<': safe += "&lt;"; break;
      case '>': safe += "&gt;"; break;
      case '"': safe += "&quot;"; break;
      case '\'': safe += "&#39;"; break;
      default: safe += c;
    }
  }
  return safe;
}

}  // namespace lockstep::inspect::ptx
