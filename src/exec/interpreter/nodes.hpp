// Computes one elementwise node or one reduction from operands in host memory.
#pragma once

#include "ir/graph/graph.hpp"
#include "runtime/backend.hpp"

#include <array>

namespace lockstep::interpreter {

/// Of an elementwise node or a reduction. A draw has this many.
inline constexpr std::size_t most_operands = 4;

/// For each operand of a node: its view's first element, or its scalar's word. Null for an index.
using operand_places = std::array<const std::byte*, most_operands>;

/// `result` is dense. It may be an operand's own elements, but overlaps them in no other way.
void map(const ir::graph& graph, int id, const operand_places& places, std::byte* result);
/// The same for at most a block of real numbers, where each operand has them side by side.
void map_block(const ir::graph& graph, int id, const operand_places& places, int count, std::byte* result);
/// A shift by fixed amounts, copied in runs. It does nothing and returns false for any other shift.
[[nodiscard]] bool translate(const ir::graph& graph, int id, const std::byte* origin, std::byte* result);
/// Large partial results come from `host`.
void reduce(const ir::graph& graph, int id, const operand_places& places, std::byte* result, runtime::device& host);

/// A reduction as kernel IR: see `ir::reduction`.
struct reduction_code {
  ir::program leaves, combine;
  std::vector<ir::word> identity;
  std::vector<int> bytes;  ///< of each part
  int first_result;
};
/// It needs the recorder's lock. The result lasts until the process ends, and never changes.
[[nodiscard]] const reduction_code& reduction_code_of(const ir::graph& graph, int id);

/// The fewest axes that reach the same elements, and at least one.
[[nodiscard]] ir::axis_list collapsed_axes(const ir::layout& layout);
[[nodiscard]] ir::axis_list repeated(std::int64_t times);

}  // namespace lockstep::interpreter
