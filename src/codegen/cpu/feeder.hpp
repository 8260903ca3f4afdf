// Steps through a kernel's arrays on one CPU thread, and hands the generated function whole groups of elements.
#pragma once

#include "codegen/cpu/source.hpp"

#include <vector>

namespace lockstep::compiler {

/// What all tasks of a launch share.
struct simd_job {
  const task& work;
  simd_tuning tuning;
  simd_run* run;
  simd_finish* finish;
  std::vector<ir::word> words;
  std::vector<bool> streamed;  ///< for each access
  std::vector<std::int64_t> aheads{};
};

[[nodiscard]] inline bool is_plain_load(const access& each) { return !each.written && !each.moves && !each.index; }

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

  void point(std::size_t k, std::int64_t first, std::int64_t count, bool in_row);

  const simd_job& job_;
  const std::vector<access>& accesses_;
  const axis_set &inner_, &outer_;
  std::int64_t group_, block_;
  workspace& space_;
};

}  // namespace lockstep::compiler
