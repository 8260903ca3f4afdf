// Decides where on the grid each value of a loop's body lies, and which values become fields.
#pragma once

#include "passes/stencil/step.hpp"
#include "passes/stencil/uses.hpp"

namespace lockstep::compiler::stencil {

/// A write to one of the loop's logs: the cells of `content` store it, each at its element of `target`.
struct log_entry {
  int state;
  use content;
  reading target;
  int moved_by;  ///< the scalar that moves the target
};

struct placement {
  box grid;
  /// For each input of the body, then each node: where all of it lies, if it is a field. Any other node is computed
  /// by the cells that read it.
  std::vector<std::optional<reading>> homes;
  std::vector<log_entry> entries;
};

/// The state becomes fields, as does what changes and is read at several shifts, and what is rolled.
[[nodiscard]] placement place(const ir::loop& loop);

}  // namespace lockstep::compiler::stencil
