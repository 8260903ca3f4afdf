// Recorded array operations, in the order in which they were asked for.
//
// Each node has a value that never changes: a flat sequence of elements, which operands read through strided views.
// A write through a view is a node too, whose value is the next version of that storage.
#pragma once

#include "ir/graph/routine.hpp"
#include "ir/layout.hpp"
#include "ir/ops/ops.hpp"

#include <memory>
#include <span>
#include <string>
#include <vector>

namespace lockstep::ir {

enum class source : std::uint8_t {
  node,    ///< an earlier node of the same graph
  input,   ///< one of the graph's inputs
  scalar,  ///< one of the graph's scalars; it has no view
  index,   ///< the endless sequence 0, 1, 2, ..., as int32 or int64
};

/// Its view has the shape that the node works over: broadcasting is already in the strides.
struct operand {
  source from = source::scalar;
  dtype type = bool_;
  std::int32_t id = 0;
  ir::view view{};

  [[nodiscard]] bool is_array() const { return from == source::node || from == source::input; }
};

/// What a shift reads where a position lies outside its axis: the nearest element, the mirror image without or with
/// the edge, or the element a whole length away.
enum class boundary : std::uint8_t { edge, reflect, symmetric, wrap };

/// What an operation needs beside its operands. Each uses the members that name it, and leaves the others as they are.
struct attributes {
  const layout* shifted_axes = nullptr;  ///< shift
  std::uint32_t reduced_axes = 0;        ///< reduction: a bit for each
  ir::boundary boundary{};               ///< shift

  friend bool operator==(const attributes&, const attributes&) = default;
};

/// The number of a line of the user's program, or 0 if it is not known. See source_lines.hpp.
using source_line = std::uint16_t;

struct node {
  op code;
  dtype type;
  const layout* shape = nullptr;
  [[no_unique_address]] ir::attributes attributes{};  ///< `line` lies in its padding
  source_line line = 0;               ///< for messages alone: no key holds it, and nodes match whatever it is
  std::int32_t index = 0;             ///< a loop's or routine's place in the graph's list, or a result's number
  std::int32_t first = 0, count = 0;  ///< its operands
  std::int32_t held = 0;  ///< how many arrays the program held when it recorded this: least between two statements

  [[nodiscard]] value_type value() const { return {type, shape}; }
};

struct loop;

/// Scalars are only numbered here. Their values travel beside the graph, so that a new value is the same graph.
struct graph {
  std::vector<value_type> inputs;
  std::vector<node> nodes;
  std::vector<operand> operands;
  std::vector<std::shared_ptr<const loop>> loops;
  std::vector<std::shared_ptr<const routine>> routines;
  std::vector<operand> outputs;  ///< whole values of nodes or inputs

  [[nodiscard]] int size() const { return static_cast<int>(nodes.size()); }
  [[nodiscard]] std::span<const operand> operands_of(int id) const {
    return {operands.data() + nodes[id].first, static_cast<std::size_t>(nodes[id].count)};
  }
  [[nodiscard]] const loop& loop_of(int id) const { return *loops[nodes[id].index]; }
  [[nodiscard]] const routine& routine_of(int id) const { return *routines[nodes[id].index]; }
  [[nodiscard]] value_type value_of(const operand& array) const {
    return array.from == source::input ? inputs[array.id] : nodes[array.id].value();
  }
  [[nodiscard]] operand whole(source from, int id) const {
    const value_type value = value_of({.from = from, .id = id});
    return {.from = from, .type = value.type, .id = id, .view = {value.shape}};
  }
  /// Numbers the values of the graph: the inputs, then the nodes.
  [[nodiscard]] int place_of(const operand& array) const {
    return array.from == source::node ? place_of(array.id) : array.id;
  }
  [[nodiscard]] int place_of(int id) const { return static_cast<int>(inputs.size()) + id; }
  [[nodiscard]] int place_count() const { return place_of(size()); }
  /// The shape that a node works over: a reduction's operand's, a write's view's, and otherwise its own. Null for a
  /// routine, and for a loop that is replayed.
  [[nodiscard]] const layout* space_of(int id) const;

  /// The `result` nodes of a loop or a routine. They follow it.
  [[nodiscard]] std::span<const node> results_of(int id) const;
  /// Whether the node's value is the next version of operand 0, and so best takes its memory.
  [[nodiscard]] bool updates_first_operand(int id) const {
    return nodes[id].code == op::write || (nodes[id].code == op::routine && routine_of(id).updates);
  }
  /// Whether two nodes differ at most in their operands.
  [[nodiscard]] bool is_same_operation(int a, int b) const;
  [[nodiscard]] graph with_inputs_only() const { return {inputs, {}, {}, {}, {}, {}}; }

  /// Returns the new node's number.
  int append(node next, std::span<const operand> its_operands);
  /// Appends a copy of another graph's node, with other operands.
  int append(const graph& from, int id, std::span<const operand> its_operands);
  /// Appends a node without attributes, and returns all of its value.
  operand compute(op code, value_type value, std::span<const operand> its_operands);
  /// These also append a node for each result, and return the number of the first of those.
  int append_loop(const std::shared_ptr<const loop>& repeated, std::span<const operand> its_operands, int held);
  int append_routine(const std::shared_ptr<const routine>& called, std::span<const operand> its_operands, int held);
  int add_input(value_type value);
  void clear();

  /// Which of the first `count` nodes lead to one of `roots`.
  [[nodiscard]] std::vector<bool> needed_for(std::span<const operand> roots, int count) const;
  /// A 128-bit digest, equal for graphs that differ at most in the values of their scalars.
  [[nodiscard]] std::string key() const;

private:
  void append_result(int of, value_type value);
};

/// How a scalar of a loop's body follows the loop's index i. By default it is the node's operand throughout.
struct loop_scalar {
  /// The operand is the start of a row in the table of words that travels with the scalars, and the value is entry i.
  bool is_tabled = false;
  /// Otherwise the value is the operand plus i times this, as for the uint64 key of a random draw.
  word step = 0;

  [[nodiscard]] bool changes() const { return is_tabled || step != 0; }
  [[nodiscard]] word value_at(std::int64_t i, word given, std::span<const word> table) const {
    return is_tabled ? table[given + i] : given + i * step;
  }
};

/// A body that runs many times. The operands of its node are: the number of iterations, an int32; an array for each
/// input of the body, the starting state first; and the scalars of the body.
///
/// The first `state` outputs of the body are the next iteration's first `state` inputs. A conditional loop has one
/// more, a boolean: each element takes iterations for as long as it is true there, whatever the number of iterations
/// says. Only a loop of one iteration has any other outputs.
struct loop {
  graph body;
  int state = 0;
  bool conditional = false;
  std::vector<loop_scalar> scalars;  ///< of the body
  /// The elements over which all iterations can run inside one kernel. Null if the host must start each iteration.
  const layout* space = nullptr;
  /// The state arrays that the body never reads, and fills with slices of which no two overlap, as in `trace[step] =
  /// x`.
  std::vector<int> logs;
  /// Long enough to repay its own pass over memory, so it is never made part of an outer loop.
  bool stands_alone = false;
  std::string key;  ///< equal for equal loops

  [[nodiscard]] int result_count() const { return conditional ? state : static_cast<int>(body.outputs.size()); }
  [[nodiscard]] bool is_replayed() const { return space == nullptr; }
  [[nodiscard]] std::span<const operand> arrays_among(std::span<const operand> in) const {
    return in.subspan(1, body.inputs.size());
  }
  [[nodiscard]] std::span<const operand> scalars_among(std::span<const operand> in) const {
    return in.subspan(1 + body.inputs.size());
  }
};

/// The scalars of the body of loop `id` in its first iteration. Without a table, a tabled one is the start of its row.
[[nodiscard]] std::vector<word> scalars_in_body(const graph& within, int id, std::span<const word> scalars,
                                                std::span<const word> table = {});

/// Gives a complete loop its key.
[[nodiscard]] std::shared_ptr<const loop> seal(loop complete);

}  // namespace lockstep::ir
