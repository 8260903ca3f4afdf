// A temporal block for a GPU, in the loop-level IR.
//
// A block takes one tile and streams along its planes. A warp has `rows` rows of it, and a thread `cells` neighbouring
// cells of each, of which it keeps the last few planes of every field and step in registers. Other cells of a row come
// by shuffle, and other rows through shared memory. So a grid of two dimensions needs no barrier.
#pragma once

#include "codegen/temporal_block.hpp"
#include "ir/kernel/procedure.hpp"

namespace lockstep::compiler::stencil {

/// Everything that decides the source, other than the step.
struct simt_layout {
  int depth, cells, rows, warps;
  int warp;  ///< threads

  [[nodiscard]] int threads() const { return warps * warp; }
  /// Of a tile with its halo. The planes are an argument.
  [[nodiscard]] int extent(int axis) const { return axis == x_axis ? warp * cells : warps * rows; }
  [[nodiscard]] margin halo(const step& work) const;
  /// The rows or columns whose new state a tile stores.
  [[nodiscard]] int owned(const step& work, int axis) const {
    return extent(axis) - halo(work).before[axis] - halo(work).after[axis];
  }
  /// Whether a thread's cells of an array can move as one, given memory that is aligned.
  [[nodiscard]] bool packs(const step& work, const array& of) const;
};

/// Whether a kernel may rely on that. The strides of a log that moves are no part of its key.
[[nodiscard]] bool has_unit_stride(const array& of);

/// How many planes of each field a thread holds for each step.
[[nodiscard]] std::vector<int> window_depths(const step& work);
/// Whether a step needs anything of the planes before. If not, the steps of a temporal block are a loop with no
/// registers of their own.
[[nodiscard]] bool streams(const step& work);

/// What a block that streams keeps in shared memory for each step: a word for each log's shift and each `table`.
[[nodiscard]] int words_of_a_step(const step& work);

/// What the rows of a warp give to the warps next to it, for one plane of one field.
struct border {
  int field, plane;
  int before = 0, after = 0;  ///< rows that it reads there

  [[nodiscard]] bool serves(const tap& from) const { return field == from.field && plane == from.by[z_axis]; }
};
[[nodiscard]] std::vector<border> borders_of(const stage& of);

/// The kernel's parameters are a launch's words; the step's constants; the grid's three extents; the planes that a tile
/// owns; the tiles along y and along x; three strides for each array and then each log; and whether the memory of each
/// array that `packs` is aligned.
[[nodiscard]] ir::kernel_module write_simt_kernel(const step& work, const simt_layout& layout);

}  // namespace lockstep::compiler::stencil
