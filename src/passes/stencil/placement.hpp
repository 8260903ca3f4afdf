// Decides where on the grid each value of a loop's body lies, and which values become fields.
#pragma once

#include "passes/stencil/step.hpp"
#include "passes/stencil/uses.hpp"

namespace lockstep::compiler::stencil {

/// A write to one of the loop's logs, or a result of straight code: the cells of `content` store it, each at its
/// element of `target`.
struct log_entry {
  int output;
  use content;
  reading target;
  int moved_by = -1;  ///< the scalar that moves the target
  /// If over 1, the content is reduced in pieces of so many columns, and the first cell of each stores the result.
  int piece = 1;
  ir::op reduction = ir::op::sum;
  std::optional<use> places{};  ///< if given, it has each cell's element in place of `target`, and is negative for none
};

struct placement {
  box grid;
  /// For each input of the body, then each node: where all of it lies, if it is a field. Any other node is computed
  /// by the cells that read it.
  std::vector<std::optional<reading>> homes;
  std::vector<log_entry> entries;
};

/// The most columns whose reduction a tile stores as one number.
inline constexpr int longest_piece = 64;

/// Whether the reduction is one whose partial results are single numbers of its own type.
[[nodiscard]] bool reduces_in_pieces(const ir::graph& graph, int id);

/// The state becomes fields, as does what changes and is read at several shifts, and what is rolled.
[[nodiscard]] placement place(const ir::loop& loop);

}  // namespace lockstep::compiler::stencil
