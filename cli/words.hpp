// Lists of strings, such as command lines.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

namespace lockstep::cli {

using words = std::vector<std::string>;

inline void append(words& list, const words& more) { list.insert(list.end(), more.begin(), more.end()); }

[[nodiscard]] inline words joined(words list, const words& more) {
  append(list, more);
  return list;
}

[[nodiscard]] inline bool contains(const words& list, std::string_view word) {
  return std::ranges::find(list, word) != list.end();
}

/// The parts between separators, but for empty ones.
[[nodiscard]] inline words split(std::string_view text, char separator = ';') {
  words parts;
  while (!text.empty()) {
    const std::size_t length = std::min(text.find(separator), text.size());
    if (length > 0) parts.emplace_back(text.substr(0, length));
    text.remove_prefix(std::min(length + 1, text.size()));
  }
  return parts;
}

}  // namespace lockstep::cli
