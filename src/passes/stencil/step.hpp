// One iteration of a loop, as what each cell of a grid computes from the cells around it.
//
// A field is one float or integer number in each cell. Some are loaded from arrays, and stages compute the others. A
// field means something only where its array has elements. Elsewhere it may hold anything, since a stage uses it
// only inside a region that keeps away from there.
//
// A temporal block takes several steps while it streams along the planes: each stage works a few planes behind the one
// before. Straight code is a loop of one iteration without state, whose results are logs that do not move.
#pragma once

#include "ir/graph/shift.hpp"
#include "passes/stencil/grid.hpp"

#include <optional>
#include <string>

namespace lockstep::compiler::stencil {

/// How far a cell may look in one read.
using ir::widest_radius;

using offset = std::array<int, grid_rank>;

struct margin {
  offset before{}, after{};
};

struct field {
  dtype type;
  int lag = 0;  ///< the planes by which it comes after the step's arrays
};

struct tap {
  int field;
  offset by;
  friend bool operator==(const tap&, const tap&) = default;
};

/// In its programs, `load` k is tap k, and `parameter` is the cell's column, or a number with its parity. `argument` k
/// is one of the three below, or word k - `first_word_argument` of a launch's scalars and the step's constants
/// together. `table` with a number k > 0 reads `singles[k - 1]`. Where its place differs from cell to cell, a second
/// operand says which cells want it. Coordinates are int32, and wrap round on a periodic axis.
struct stage {
  ir::program anywhere;
  ir::program plain;  ///< for a cell that is inside each large region, and outside each small one
  std::vector<tap> taps;
  std::vector<int> results;  ///< fields
  int lag = 0;
  margin needed{};  ///< around the cells whose next state is wanted
};

enum : std::uint8_t { column_parameter, parity_parameter };
enum : std::uint8_t { plane_argument, row_argument, iteration_argument, first_word_argument };

struct region {
  box cells;
  bool large;
  int constants;  ///< where its three lowest coordinates and three extents begin among the arguments
};

/// A part of an input of the body, as a field.
struct array {
  int field, input;
  std::int64_t origin;  ///< in bytes: where the cell at 0, 0, 0 would be
  point strides;        ///< in numbers of the field's type, for each step of the region
  int region;
  int next = -1;      ///< for the state: the field that replaces it
  int parts = 1;      ///< numbers in an element
  int moved_by = -1;  ///< for a log: the argument that is the place in the table of its first step's offset
  /// For a log: if over 1, each cell of the region stores what `combine` makes of so many columns from its own on.
  int piece = 1;
  ir::program combine{};
  int places = -1;  ///< for a log: an array's field with each cell's element, or a negative number if it stores nothing

  [[nodiscard]] bool moves() const { return moved_by >= 0; }
};

struct step {
  box grid;
  std::array<bool, grid_rank> periodic{};
  std::vector<field> fields;
  std::vector<array> arrays;  ///< the state comes first
  int state = 0;
  std::vector<array> logs;   ///< each step stores its field there
  std::vector<int> singles;  ///< inputs of which cells read single elements
  std::vector<stage> stages;
  std::vector<region> regions;
  int scalars = 0;
  std::vector<ir::word> constants;
  int lag = 0;     ///< of the next state
  margin reach{};  ///< of one step
  /// If not 0, the steps of a temporal block must divide this: the loop has room for only so many steps' pieces.
  int round_of_steps = 0;
  /// What single steps spend beyond one pass with a kernel for each stage and region: launches, and bytes for a cell.
  int saved_launches = 0;
  double saved_bytes = 0;

  [[nodiscard]] bool is_straight() const { return state == 0; }
  [[nodiscard]] bool allows_depth(int steps) const { return round_of_steps % steps == 0; }
  /// The columns of a tile begin at a multiple of this.
  [[nodiscard]] int longest_piece() const;

  // A launch's words are: each array's origin, each origin of the new state, the singles, each log's origin, the
  // table, the number of steps, and the body's scalars. A changing scalar is the place in the table of its value for
  // the first step.
  [[nodiscard]] int result_word(int array) const { return static_cast<int>(arrays.size()) + array; }
  [[nodiscard]] int single_word(int single) const { return result_word(state) + single; }
  [[nodiscard]] int log_word(int log) const { return single_word(static_cast<int>(singles.size())) + log; }
  [[nodiscard]] int table_word() const { return log_word(static_cast<int>(logs.size())); }
  [[nodiscard]] int steps_word() const { return table_word() + 1; }
  [[nodiscard]] int word_of(int argument) const { return steps_word() + 1 + argument - first_word_argument; }

  /// The bytes of a cell that a temporal block loads and that it stores, where no small array lies.
  [[nodiscard]] std::pair<int, int> traffic() const;
  /// Equal for steps that differ only in numbers that are arguments.
  [[nodiscard]] std::string key() const;
};

// In kernel IR, for an int32 coordinate that is not negative.
/// Whether it is a whole number of steps from the cells of the box.
[[nodiscard]] ir::value is_in_step(const box& cells, int axis, ir::value at);
/// The whole steps from 0 to it.
[[nodiscard]] ir::value steps_to(const box& cells, int axis, ir::value at);

/// Throws an `obstacle` unless each element of the loop's state follows from elements near it.
[[nodiscard]] step find_step(const ir::loop& loop);

}  // namespace lockstep::compiler::stencil
