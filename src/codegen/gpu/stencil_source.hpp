// The source of a pass for a GPU.
//
// A block takes one tile and streams along its planes. A warp has `rows` rows of it, and a thread `cells` neighbouring
// cells of each, of which it keeps the last few planes of every field and step in registers. Other cells of a row come
// by shuffle, and other rows through shared memory. So a grid of two dimensions needs no barrier.
#pragma once

#include "codegen/emit/dialect.hpp"
#include "passes/stencil/step.hpp"

namespace lockstep::compiler::stencil {

/// Everything beside the step that decides the source.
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

/// How many planes of each field a thread holds for each step.
[[nodiscard]] std::vector<int> window_depths(const step& work);
/// Whether a step needs anything of the planes before. If not, the steps of a pass are a loop with no registers of
/// their own.
[[nodiscard]] bool streams(const step& work);

/// What the rows of a warp give to the warps beside it, for one plane of one field.
struct border {
  int field, plane;
  int before = 0, after = 0;  ///< rows that it reads there
};
[[nodiscard]] std::vector<border> borders_of(const stage& of);

/// The kernel's one parameter is an array of words: a launch's, the step's constants, and then these.
enum : std::uint8_t {
  extent_words = 0,         ///< of the grid
  planes_word = grid_rank,  ///< that a tile owns
  tiles_y_word,
  tiles_x_word,
  aligned_word,  ///< whether the memory of each array that `packs` is
  stride_words,  ///< three for each array, and then each log
};

[[nodiscard]] std::string simt_source(const step& work, const simt_layout& layout, const dialect& language,
                                      math_mode mode);

}  // namespace lockstep::compiler::stencil
