// Steps through a kernel's arrays on one CPU thread, and hands the generated function whole groups of elements.
#pragma once

#include "codegen/cpu/source.hpp"

#include <vector>

namespace lockstep::compiler {

/// What all launches of a schedule share. It is worked out once, since a small loop runs its tasks very often.
struct feed_plan {
  struct of_access : access {
    int bytes;            ///< of an element
    std::int64_t stride;  ///< of the last axis that the lanes run along
    bool is_dense;        ///< whether that stride holds from row to row as well
    bool is_transposed;   ///< whether it may gain from a `transposed_panel`
  };

  feed_plan(const task& its_work, const simd_variant& its_variant);

  const task& work;
  simd_variant variant;
  const axis_set &inner, &outer;  ///< the axes that the lanes run along, and the others
  std::vector<of_access> accesses;
  std::vector<std::int64_t> aheads;  ///< see `simd_run`
  std::int64_t block;                ///< elements that go through a buffer at once
  bool buffers_in_row = false;       ///< whether some access needs a buffer even within a row
  std::size_t stack_bytes;
};

/// What all tasks of a launch share. They only read it, so they can be run again.
struct simd_job {
  const feed_plan& plan;
  simd_run* run;
  simd_finish* finish;
  std::vector<ir::word> words;
  std::vector<bool> streamed;  ///< for each access; empty if none is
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
    bool in_row;
  };

  void point(std::size_t k, const segment& now);
  void fill_buffer(std::size_t k, const segment& now, bool repeats);

  const simd_job& job_;
  const feed_plan& plan_;
  workspace& space_;
};

}  // namespace lockstep::compiler
