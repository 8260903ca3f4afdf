// Takes one tile through the steps of a temporal block on a CPU. Each field of each step has a ring of planes in the
// cache.
#pragma once

#include "codegen/cpu/stencil_source.hpp"

namespace lockstep::compiler::stencil {

/// The rings and the calls of a temporal block.
struct pipeline {
  struct ring {
    int bytes;  ///< of a cell
    int lag;    ///< the planes by which its newest is behind the one that is loaded
    int depth = 1;
  };

  struct plane {
    int ring, age;
  };

  struct call {
    int stage, iteration, lag;
    margin needed;
    std::vector<plane> planes;
  };

  pipeline(const step& work, int its_steps);

  /// What all rings hold of one row and column.
  [[nodiscard]] int bytes() const;

  int steps;
  std::vector<ring> rings;  ///< the arrays' come first
  std::vector<call> calls;
  std::vector<plane> results;  ///< for each array of the state
  std::vector<plane> logged;   ///< for each step, for each log
};

struct simd_job {
  const step& work;
  int lanes;
  pipeline flow;
  stage_function* run_stage;
  std::vector<ir::word> words;
};

/// Writes the new state in the cells of `owned`, whose columns begin at a whole vector.
void run_tile(const simd_job& job, const box& owned);

}  // namespace lockstep::compiler::stencil
