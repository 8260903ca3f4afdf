// The lines of the user's program at which nodes were recorded. The recorder's lock covers their table.
#pragma once

#include "ir/graph/graph.hpp"

#include <string_view>

namespace lockstep::ir {

/// Gives equal lines one number. It is 0 once the numbers have run out.
[[nodiscard]] source_line intern_line(std::string_view file, int line);

/// "file:line", or empty if no line is known. A rolled loop has the first line of its body. A node that a pass has made
/// has the line of what it reads, or else of what reads it.
[[nodiscard]] std::string source_line_of(const graph& within, int id);

}  // namespace lockstep::ir
