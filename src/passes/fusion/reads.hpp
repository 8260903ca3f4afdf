// What a kernel reads to compute some elements of a node.
#pragma once

#include "ir/graph/graph.hpp"
#include "ir/piecewise.hpp"

#include <limits>

namespace lockstep::compiler {

/// The coordinates from `begin` up to, but without, `end`.
struct interval {
  std::int64_t begin = 0, end = std::numeric_limits<std::int64_t>::max();
  friend auto operator<=>(const interval&, const interval&) = default;
};

/// An operand, as a kernel sees it: `at` has the shape that the kernel works over.
struct operand_read {
  ir::source from;
  dtype type;
  int id;
  ir::piecewise_view at;
  /// For each axis, or else empty: where the value matters. Elsewhere a write keeps its old version.
  std::vector<interval> matters;

  operand_read(const ir::operand& plain) : from(plain.from), type(plain.type), id(plain.id), at{plain.view} {}

  [[nodiscard]] bool is_array() const { return from == ir::source::node || from == ir::source::input; }
  /// With the view that spans all that is read.
  [[nodiscard]] ir::operand operand() const { return {from, type, id, at.view}; }

  friend bool operator==(const operand_read&, const operand_read&) = default;
  /// For sets. The reads of one array are neighbours, and an operand without a view comes before them.
  friend bool operator<(const operand_read& a, const operand_read& b);
};

/// Whether the kernel computes offsets into the node's operand 0, which must then be in memory. A `roll` or a `pad` by
/// fixed amounts has no such table: it is only another view of its operand.
[[nodiscard]] bool has_table(const ir::graph& graph, int id);

/// Whether a write goes to a fixed box of its array, in steps of one. Only such a write can be *pieced*: computed like
/// an elementwise node, as a choice between its content and the old version.
[[nodiscard]] bool writes_a_box(const ir::graph& graph, int id);

/// For these elements of an elementwise node or a pieced write. Nothing if views cannot say it, which is never so
/// for the node's whole value.
///
/// - A shift without a table gives one read, which is its value.
/// - So does a write where no choice is left. Otherwise it gives three: an integer that is 0 inside the box, the old
///   version, and the content. Outside the box, the content is made from any elements that exist.
/// - Any other node gives its operands.
[[nodiscard]] std::optional<std::vector<operand_read>> reads_for(const ir::graph& graph, const operand_read& elements);

/// The operands that a node which is not elementwise reads element by element. It takes the others as whole buffers.
[[nodiscard]] std::span<const ir::operand> elementwise_operands(const ir::graph& graph, int id);

// These are for a kernel over `space`, which may be another shape of the node's own size: see `node_uses::space`.

[[nodiscard]] operand_read all_of(const ir::graph& graph, int id, const ir::layout* space);
/// The `elementwise_operands`.
[[nodiscard]] std::vector<operand_read> reads_of_member(const ir::graph& graph, int id, const ir::layout* space);
/// Nothing unless the node is a reduction.
[[nodiscard]] std::optional<std::uint32_t> reduced_axes_of(const ir::graph& graph, int id, const ir::layout* space);

}  // namespace lockstep::compiler
