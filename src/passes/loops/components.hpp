// Gives each component of a loop's vectors an array of its own, so that (n, 3) is as fast as three times (n,).
#pragma once

#include "ir/graph/graph.hpp"

#include <optional>
#include <vector>

namespace lockstep::compiler {

/// Where a variable of a rewritten loop lies in the state of the loop that it came from.
struct state_part {
  int state;
  ir::view view;
};

struct loop_of_parts {
  ir::loop loop;  ///< not sealed; it may have nodes that nothing reads
  std::vector<state_part> parts;
};

/// The extents that might count components, longest first: the short ones of the loop's largest variable.
[[nodiscard]] std::vector<std::int64_t> component_counts(const ir::loop& loop);

/// Takes apart every axis of at most `longest` elements. A reduction along such axes becomes its tree of operations.
/// Nothing if the body has any other reduction, or reads along an axis into several components.
[[nodiscard]] std::optional<loop_of_parts> split_components(const ir::loop& loop, std::int64_t longest);

}  // namespace lockstep::compiler
