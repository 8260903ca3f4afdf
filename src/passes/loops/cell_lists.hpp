// Turns `u[cells] = v` and `u[cells] += v` into elementwise work on all of `u`, where a loop does not change `cells`.
//
// The *marks* of a list of cells are an int32 array in the shape of the grid. Each has the last place at which the list
// names that cell, and the lowest int32 if there is none. A write by the list is then a `where`.
#pragma once

#include "passes/loops/loop_site.hpp"

namespace lockstep::compiler {

[[nodiscard]] bool is_scatter(const ir::graph& graph, int id);
/// The scatter that assigns to such an array.
[[nodiscard]] ir::routine assignment_to(ir::value_type cells);

/// In terms of the inputs of a loop's body.
struct cell_list {
  const ir::layout* grid;
  ir::operand offsets;
  std::optional<ir::view> origins{};     ///< of the grid: the elements from which the offsets count
  std::optional<ir::operand> enabled{};  ///< if false, the list is empty
};

/// Takes a view of an input of a loop's body, and gives the same view of the array that is passed for it.
[[nodiscard]] ir::operand outside(ir::operand input, std::span<const ir::operand> arrays);

/// Appends the marks of a list, given the loop's arrays.
[[nodiscard]] ir::operand append_marks(loop_site& site, const cell_list& list, std::span<const ir::operand> arrays);
/// Appends, for each place of a list, the mark of its cell: itself, unless the cell comes again.
[[nodiscard]] ir::operand append_last_places(loop_site& site, const cell_list& list,
                                             std::span<const ir::operand> arrays, const ir::operand& marks);

/// Replaces each scatter of a draft, which is `original` without its invariants, by work on the whole grid. Returns a
/// list for each new input, which takes its marks. Throws an `obstacle` if there is a scatter that it cannot replace.
[[nodiscard]] std::vector<cell_list> spread_scatters(loop_site& site, const ir::loop& original, loop_draft& draft);

}  // namespace lockstep::compiler
