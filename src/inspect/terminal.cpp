#include <lockstep/inspect/terminal.hpp>

#include <fmt/core.h>
#include <unistd.h>

#include <map>

#include "os/resources.hpp"

namespace lockstep::inspect {

painter painter::for_standard_output() {
  using os::environment;
  return {isatty(STDOUT_FILENO) != 0 && environment("NO_COLOR").empty() && environment("TERM") != "dumb"};
}

std::string painter::operator()(ink colour, std::string_view text) const {
  static const std::map<ink, int> ansi_codes{{ink::bold, 1},    {ink::faint, 2}, {ink::red, 31},     {ink::green, 32},
                                             {ink::yellow, 33}, {ink::blue, 34}, {ink::magenta, 35}, {ink::cyan, 36}};
  if (!in_colour || text.empty()) return std::string{text};
  return fmt::format("\x1b[{}m{}\x1b[0m", ansi_codes.at(colour), text);
}

std::string printable(std::string_view text) {
  std::string safe;
  safe.reserve(text.size());
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    // U+0080 to U+009F are control characters too.
    if (byte == 0xC2 && i + 1 < text.size() && (text[i + 1] & 0xE0) == 0x80) {
      safe += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[++i]));
    } else if ((byte < ' ' && byte != '\t') || byte == 0x7F) {
      safe += fmt::format("\\x{:02x}", byte);
    } else {
      safe += text[i];
    }
  }
  return safe;
}

}  // namespace lockstep::inspect
