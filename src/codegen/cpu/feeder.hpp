// Steps through a kernel's arrays on one CPU thread, and hands the generated function whole groups of elements.
#pragma once

#include "codegen/cpu/source.hpp"
#include "ir/strided_copy.hpp"

#include <vector>

namespace lockstep::compiler {

/// How one access steps through an axis set, with neighbouring axes joined wherever it alone allows that.
struct access_axes {
  explicit access_axes(std::span<const ir::piecewise> offsets);

  [[nodiscard]] ir::stretch part(std::int64_t first, std::int64_t count) const { return {axes, first, count, pieces}; }
  /// The offsets from this position on, for as long as they lie evenly.
  [[nodiscard]] ir::piece run_from(std::int64_t position) const {
    if (axes.size() > 1 || !pieces.empty()) return ir::first_run_of(part(position, 1));
    return {axes[0].extent - position, position * axes[0].stride, axes[0].stride};
  }

  std::vector<ir::axis> axes;         ///< with the stride of each one's longest piece
  std::vector<ir::piecewise> pieces;  ///< empty if strides say it all
};

/// What all launches of a schedule share. It is worked out once, since a small loop runs its tasks very often.
struct feed_plan {
  struct of_access : access {
    int bytes;  ///< of an element
    access_axes inner, outer;
    bool is_transposed;  ///< whether it may gain from a `transposed_panel`
  };

  feed_plan(const task& its_work, const simd_variant& its_variant);

  /// How many elements from a position of the inner axes on lie evenly in every access.
  [[nodiscard]] std::int64_t run_from(std::int64_t position) const;

  const task& work;
  simd_variant variant;
  const axis_set &inner, &outer;  ///< the axes that the lanes run along, and the others
  std::vector<of_access> accesses;
  std::vector<std::int64_t> aheads;  ///< see `simd_run`
  std::vector<std::int64_t> seams;   ///< the columns at which some access has a new piece, and the end of a row
  std::int64_t block;                ///< elements that go through a buffer at once
  bool buffers_in_row = false;       ///< whether some access needs a buffer even within a row
  bool reuses_buffers = false;       ///< whether such an access is the same at every position of the outer axes
  std::size_t stack_bytes;
};

/// What all tasks of a launch share. They only read it, so they can be run again.
struct simd_job {
  const feed_plan& plan;
  simd_run* run;
  simd_finish* finish;
  std::vector<ir::word> words;
  std::vector<bool> streamed;  ///< for each access; empty if none is
  std::int64_t stage = 0;
};

/// Allocates only until its thread's buffers are large enough.
class simd_feeder {
public:
  explicit simd_feeder(const simd_job& job);

  /// Runs `count` elements from position `first` of the axes that the lanes run along, at position `outer` of the
  /// others. In the `columns` form, `row` rows are on the stack.
  void feed(std::int64_t outer, std::int64_t first, std::int64_t count, std::int64_t row = 0);

  /// Takes `count` results off a stack that holds `done` groups or rows, and stores them from result `first` on.
  void finish(std::int64_t first, std::int64_t count, std::int64_t done, bool in_chunks);

private:
  struct workspace;

  /// The elements of one call.
  struct segment {
    std::int64_t first, count;
    std::int64_t padded;  ///< the count in whole groups
  };

  [[nodiscard]] segment next_segment(std::int64_t position, std::int64_t left) const;
  void point(std::size_t k, const segment& now);
  void fill_buffer(std::size_t k, const segment& now, const ir::piece& run, bool repeats);

  const simd_job& job_;
  const feed_plan& plan_;
  workspace& space_;
};

}  // namespace lockstep::compiler
