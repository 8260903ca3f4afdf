// Which instruction of one function stands for which of another.
#pragma once

#include <lockstep/inspect/diff.hpp>

#include "inspect/ptx/syntax/module.hpp"

namespace lockstep::inspect::ptx {

/// A scalar operand, or a guard, without what is a matter of numbering.
struct atom {
  enum class kind : std::uint8_t { fixed, literal, reg, label };

  kind is = kind::fixed;
  std::string text;  ///< "1.5", "%tid.x", "parameter 2"; of a register or a label, only its sign and offset
  int symbol = none;
  bool is_written = false;
};

/// A function's instructions in a form that can be compared.
struct outline {
  explicit outline(const function& of);

  const function& code;
  std::vector<std::vector<atom>> atoms;  ///< for each instruction
  /// For each register, the first instruction that writes it and which of its atoms that is. For each label, its place.
  std::vector<std::pair<int, int>> origins;
  std::vector<char> is_rewritten;     ///< for each register: several instructions write it
  std::vector<std::size_t> shapes;    ///< hashes of the mnemonic and the atoms
  std::vector<std::size_t> contexts;  ///< of those, and of what computes its operands
};

/// Whether they differ in nothing but the names of registers and labels.
[[nodiscard]] bool are_same(const outline& a, const outline& b);

struct pairing {
  diff_row::state is;
  int a = none, b = none;
};

/// In the order of both texts. A changed pair has another shape, or reads the results of other instructions.
[[nodiscard]] std::vector<pairing> align(const outline& a, const outline& b);

}  // namespace lockstep::inspect::ptx
