// A function's values in static single assignment form: what each operand holds, whichever register carries it.
#pragma once

#include "inspect/ptx/analysis/flow.hpp"

namespace lockstep::inspect::ptx {

/// Copies between registers, and through the parameters of an expanded call, make no new value.
struct value {
  enum class kind : std::uint8_t {
    unknown,     ///< read before it is written, as in a fragment
    constant,    ///< `number`
    special,     ///< `symbol`
    parameter,   ///< the bytes at `number` in `symbol`
    address,     ///< of `symbol`
    offset,      ///< its input plus `number`
    negation,    ///< of a predicate
    result,      ///< number `number` of the instruction `at`; the inputs are its other operands
    choice,      ///< of a guarded write: the guard, the new value, the old
    merge,       ///< one input for each predecessor of `block`
    after_loop,  ///< what its input was on the last iteration of loop `number`
  };

  kind is = kind::unknown;
  /// Of the one result of an instruction with scalar operands. Of any other, `op::other`.
  op code = op::other;
  operand::kind literal = operand::kind::integer;
  bool is_returned = false;        ///< of an unknown value: a call gave it
  const mnemonic* form = nullptr;  ///< of a result, or of the load of a parameter
  int at = none;
  int block = none;
  int loop = none;    ///< the innermost on whose iterations it may change
  int symbol = none;  ///< of a computed value, the register that first held it
  std::int64_t number = 0;
  std::vector<int> inputs{};

  /// A parameter of 64 bits, which may be a pointer.
  [[nodiscard]] bool is_wide_parameter() const {
    return is == kind::parameter && form != nullptr && form->type.bits == 64;
  }
  [[nodiscard]] bool is_logic() const { return is == kind::result && form->type.is == data_type::family::predicate; }
};

/// Apart from the inputs of merges, a value comes after its inputs.
struct value_graph {
  value_graph(const function& code, const flow_graph& flow);

  std::vector<value> values;
  std::vector<int> read;     ///< for each operand: what it holds, or the address that it names, or `none`
  std::vector<int> written;  ///< for each operand: what the instruction gives it, if its guard holds
  std::vector<int> guards;   ///< for each instruction, negated as it is written

  [[nodiscard]] const value& operator[](int id) const { return values[id]; }
  [[nodiscard]] int size() const { return static_cast<int>(values.size()); }
  [[nodiscard]] std::optional<std::int64_t> integer(int id) const;
};

/// Whether the first operand is one that the instruction writes.
[[nodiscard]] bool writes_first(const function& code, const instruction& one);

/// The indices in `code.operands` of the scalars in the operand with this index.
[[nodiscard]] std::vector<int> leaves_of(const function& code, int operand);

}  // namespace lockstep::inspect::ptx
