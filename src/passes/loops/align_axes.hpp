// Brings the arrays of a loop into one order in memory, where some are in C order and others in Fortran's.
#pragma once

#include "ir/graph/graph.hpp"

#include <optional>
#include <vector>

namespace lockstep::compiler {

struct aligned_loop {
  ir::loop loop;  ///< not sealed
  /// For each input of the old body: the view of it that the new body takes, which is transposed or is all of it.
  std::vector<ir::view> inputs;
  std::vector<ir::view> results;  ///< for each variable of the new loop: the view of it that gives the old one
};

/// Transposes values so that each is read along its own order of axes. Elements are computed as before, so the bits
/// stay. Nothing if no value needs it, or if the body holds more than elementwise operations and writes.
[[nodiscard]] std::optional<aligned_loop> align_axes(const ir::loop& loop);

}  // namespace lockstep::compiler
