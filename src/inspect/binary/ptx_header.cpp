#include "inspect/binary/ptx_header.hpp"

#include <lockstep/error.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>

namespace lockstep::inspect::binary {
namespace {

bool is_word_character(unsigned char c) { return std::isalnum(c) || c == '_' || c == '$' || c == '.' || c == '%'; }

/// Takes a word or a punctuation mark from the front of the text, past blanks and comments. Empty at the end.
std::string_view next_token(std::string_view& text) {
  while (!text.empty()) {
    if (text.starts_with("//")) {
      text.remove_prefix(std::min(text.find_first_of("\r\n"), text.size()));
    } else if (text.starts_with("/*")) {
      const std::size_t end = text.find("*/", 2);
      text.remove_prefix(end == std::string_view::npos ? text.size() : end + 2);
    } else if (std::isspace(static_cast<unsigned char>(text.front()))) {
      text.remove_prefix(1);
    } else {
      const auto length = static_cast<std::size_t>(std::ranges::find_if_not(text, is_word_character) - text.begin());
      const std::string_view token = text.substr(0, std::max<std::size_t>(length, 1));
      text.remove_prefix(token.size());
      return token;
    }
  }
  return {};
}

}  // namespace

version version_at(std::string_view text) {
  version number;
  const auto major = std::from_chars(text.begin(), text.end(), number.major);
  if (major.ec != std::errc{} || major.ptr == text.end() || *major.ptr != '.') return {};
  const auto minor = std::from_chars(major.ptr + 1, text.end(), number.minor);
  return minor.ec == std::errc{} && number.major > 0 && number.minor >= 0 ? number : version{};
}

code_module describe_ptx(std::string_view text) {
  code_module code;
  code.kind = code_kind::ptx;
  code.stored_bytes = code.bytes = text.size();

  text = text.substr(0, 1 << 20);  // the header comes first, after comments at most
  for (auto token = next_token(text); !token.empty() && token != "{"; token = next_token(text)) {
    if (token == ".version") code.ptx_version = version_at(next_token(text));
    if (token != ".target") continue;
    do {
      const std::string_view word = next_token(text);
      code.compiled_for = parse_target(word).value_or(code.compiled_for);
      code.debug |= word == "debug";
    } while (next_token(text) == ",");
    break;
  }
  return code;
}

void check_is_whole(std::string_view text, std::string_view file_name) {
  std::string_view rest = text;
  std::ptrdiff_t depth = 0;
  bool in_declaration = false;
  for (auto token = next_token(rest); !token.empty(); token = next_token(rest)) {
    if (token == "\"") rest.remove_prefix(std::min(rest.find_first_of("\"\n"), rest.size() - 1) + 1);
    if (token == ".entry" || token == ".func" || token == ".visible") in_declaration = true;
    if (token == ";" || token == "{") in_declaration = false;
    if (token == "{") ++depth;
    if (token == "}") --depth;
    if (depth < 0) break;
  }
  if (depth == 0 && !in_declaration) return;
  const auto line = 1 + std::ranges::count(text.substr(0, text.size() - rest.size() - 1), '\n');
  throw value_error{fmt::format("{}: line {}: {}; the file is truncated or damaged, so copy or build it again",
                                file_name, line,
                                depth < 0 ? "this } closes nothing" : "the PTX stops inside a function")};
}

std::vector<std::string_view> functions_in_ptx(std::string_view text) {
  std::vector<std::string_view> names;
  std::string_view before;
  for (auto token = next_token(text); !token.empty(); before = token, token = next_token(text)) {
    if (token != ".entry" && (token != ".func" || before != ".visible")) continue;
    token = next_token(text);
    if (token == "(") {  // the result
      while (!token.empty() && token != ")") token = next_token(text);
      token = next_token(text);
    }
    names.push_back(token);
  }
  return names;
}

}  // namespace lockstep::inspect::binary
