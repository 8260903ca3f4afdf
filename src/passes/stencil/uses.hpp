// What the cells that want a node's elements must read for them.
#pragma once

#include "ir/graph/graph.hpp"
#include "passes/stencil/grid.hpp"

#include <optional>

namespace lockstep::compiler::stencil {

inline constexpr std::string_view moving_write = "it writes a slice that moves from iteration to iteration";
inline constexpr std::string_view misfit = "it has arrays that do not fit on one grid";

/// An operand, as some cells read it.
struct use {
  ir::operand of;
  reading read;
  /// Where it replaces the uses before it, if the node is pieced together from several.
  std::optional<box> region{};
  /// For a roll: each cell takes what `read` gives to the cell that lies this far on, round the grid.
  std::optional<point> rolled_by{};
};

/// Whether a node is pieced together from its uses, and not computed from them.
constexpr bool is_pieced(ir::op code) { return code == ir::op::write || code == ir::op::shift; }

/// Whether it is a shift whose result is larger than the array that it reads. Any other shift of a stencil is a roll.
[[nodiscard]] bool is_pad(const ir::graph& body, int id);
/// Whether it shifts a dense view by a few places, with borders shorter than their axes.
[[nodiscard]] bool is_short_shift(const ir::graph& body, int id);

/// Whether it writes every other element along some axes, across most of its array.
[[nodiscard]] bool is_strided_sweep(const ir::graph& body, int id);

/// What it takes to give some cells their elements of a node.
[[nodiscard]] std::vector<use> uses_of(const ir::graph& body, int id, const reading& read, const box& grid);

}  // namespace lockstep::compiler::stencil
