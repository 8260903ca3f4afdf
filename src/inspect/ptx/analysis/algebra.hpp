// Integers and addresses as polynomials, as if nothing overflowed, and the counters of loops.
#pragma once

#include "inspect/ptx/analysis/polynomial.hpp"
#include "inspect/ptx/analysis/values.hpp"

namespace lockstep::inspect::ptx {

/// `blockIdx.x * blockDim.x + threadIdx.x`, perhaps with a constant for the block's size.
struct grid_index {
  int axis = 0;
  polynomial definition;
};

struct algebra {
  algebra(const function& code, const flow_graph& flow, const value_graph& values);

  /// For each value. A loop's counter is its start plus its step times the atom `iteration(loop)`.
  std::vector<polynomial> of;
  std::vector<std::uint64_t> ones;         ///< for each value, the bits that may be set
  std::map<int, polynomial> steps;         ///< of the merges that are counters
  std::map<int, grid_index> grid_indices;  ///< which stay atoms

  /// The atom for the iterations that a loop has completed.
  [[nodiscard]] int iteration(int loop) const { return static_cast<int>(of.size()) + loop; }
  /// The reverse, or `none` for the atom of a value.
  [[nodiscard]] int loop_of(int atom) const { return atom >= iteration(0) ? atom - iteration(0) : none; }
  /// An input of an instruction. A literal means what the instruction's type makes of it.
  [[nodiscard]] polynomial input(const value& one, int at) const;
  /// The most that it can be, if its atoms' bits say.
  [[nodiscard]] std::optional<std::int64_t> most(const polynomial& sum) const;
};

/// 0 to 2 if this is `name.x`, `name.y` or `name.z`, or else `none`.
[[nodiscard]] int axis_of(const function& code, const value& one, std::string_view name);

}  // namespace lockstep::inspect::ptx
