#include "ir/graph/source_lines.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <map>

namespace lockstep::ir {
namespace {

struct line_table {
  std::map<std::string, std::map<int, source_line>, std::less<>> by_file;
  std::vector<std::string> texts{""};
};

line_table& table() {
  static auto* const instance = new line_table;  // the destructors of globals may record operations
  return *instance;
}

source_line own_line(const graph& within, int id) {
  const node& asked = within.nodes[id];
  if (asked.line != 0 || asked.code != op::loop) return asked.line;
  const graph& body = within.loop_of(id).body;
  for (int inner = 0; inner < body.size(); ++inner)
    if (const source_line line = own_line(body, inner); line != 0) return line;
  return 0;
}

/// The line of the latest node that leads to this one, itself included.
source_line line_of_sources(const graph& within, int id) {
  const operand root{.from = source::node, .id = id};
  const std::vector<bool> is_source = within.needed_for({&root, 1}, id + 1);
  for (int earlier = id; earlier >= 0; --earlier)
    if (const source_line line = is_source[earlier] ? own_line(within, earlier) : 0; line != 0) return line;
  return 0;
}

/// The line of the first node that this one leads to.
source_line line_of_readers(const graph& within, int id) {
  std::vector<bool> is_reached(within.size());
  is_reached[id] = true;
  const auto reads_it = [&](const operand& each) { return each.from == source::node && is_reached[each.id]; };
  for (int later = id + 1; later < within.size(); ++later) {
    is_reached[later] = std::ranges::any_of(within.operands_of(later), reads_it);
    if (const source_line line = is_reached[later] ? own_line(within, later) : 0; line != 0) return line;
  }
  return 0;
}

}  // namespace

source_line intern_line(std::string_view file, int line) {
  auto& [by_file, texts] = table();
  auto lines = by_file.find(file);
  if (lines == by_file.end()) lines = by_file.try_emplace(std::string{file}).first;
  if (const auto known = lines->second.find(line); known != lines->second.end()) return known->second;
  if (texts.size() > std::numeric_limits<source_line>::max()) return 0;
  texts.push_back(fmt::format("{}:{}", file, line));
  return lines->second[line] = static_cast<source_line>(texts.size() - 1);
}

std::string source_line_of(const graph& within, int id) {
  const std::vector<std::string>& texts = table().texts;
  if (texts.size() == 1) return {};
  source_line line = own_line(within, id);
  if (line == 0) line = line_of_sources(within, id);
  if (line == 0) line = line_of_readers(within, id);
  return texts[line];
}

}  // namespace lockstep::ir
