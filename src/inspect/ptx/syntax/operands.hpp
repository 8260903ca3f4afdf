// Parses the operands of an instruction, with their constant expressions.
#pragma once

#include "inspect/ptx/syntax/lexer.hpp"
#include "inspect/ptx/syntax/scopes.hpp"

namespace lockstep::inspect::ptx {

class operand_parser {
public:
  operand_parser(lexer& tokens, scopes& names) : tokens_(tokens), names_(names) {}

  /// Reads up to the semicolon, and gives `of` its operands.
  void read(function& in, instruction& of);
  /// A constant expression whose value must be an integer.
  [[nodiscard]] std::int64_t integer(std::string_view what);
  /// A plain number that fits an `int`, and is not negative.
  [[nodiscard]] int count(std::string_view what);

private:
  [[nodiscard]] operand any(int depth);
  [[nodiscard]] operand single(int depth);
  [[nodiscard]] operand group(operand::kind is, char close, int depth);
  [[nodiscard]] operand gather(operand::kind is, std::size_t start);
  [[nodiscard]] operand expression(int binding, int depth);
  [[nodiscard]] operand term(int depth);
  [[nodiscard]] operand literal();

  lexer& tokens_;
  scopes& names_;
  function* function_ = nullptr;
  bool in_call_ = false;
  std::vector<operand> open_;  ///< the parts read so far of the groups that are still open
};

}  // namespace lockstep::inspect::ptx
