// A function's values, addresses and conditions, written as C++ would have them.
#pragma once

#include "inspect/ptx/analysis/analysis.hpp"
#include "inspect/ptx/explain/sources.hpp"

namespace lockstep::inspect::ptx {

/// "1.5" for `0f3FC00000`. The bits of an integer mean what `type` makes of them.
[[nodiscard]] std::string literal_text(operand::kind is, std::int64_t number, const data_type& type);

/// The operator of C++ for an instruction with two operands, or nothing.
[[nodiscard]] std::string_view sign_of(op code, bool is_predicate);

/// In parentheses, unless it is one word.
[[nodiscard]] std::string enclosed(const std::string& formula);

class value_printer {
public:
  /// `loop_numbers` has the number under which each loop is reported.
  value_printer(const analysis& facts, source_files& sources, std::vector<int> loop_numbers);

  /// By its name if it holds a constant, a parameter or an index, or else by its register.
  [[nodiscard]] std::string of_operand(int index, const data_type& type) const;
  [[nodiscard]] std::string of_target(int index) const;
  [[nodiscard]] std::string of_value(int id, const data_type& type = {}) const;
  /// "4 * i + n", if the value is a short polynomial of things with names. Or else nothing.
  [[nodiscard]] std::string formula_of(int id) const;
  [[nodiscard]] std::string of_sum(const polynomial& sum) const;
  /// "in[i + 1]"
  [[nodiscard]] std::string of_place(const access& one) const;
  /// "i < n && j < m"
  [[nodiscard]] std::string of_condition(int id, bool truth, int depth = 0) const;
  [[nodiscard]] static std::string comparison(const mnemonic& form, const std::string& a, const std::string& b,
                                              bool truth);

  [[nodiscard]] const std::string& parameter_name(int position) const { return parameters_[position]; }
  [[nodiscard]] int number_of(int loop) const { return loop_numbers_[loop]; }

private:
  /// Empty for a value that only a register stands for.
  [[nodiscard]] std::string name_of(int atom) const;
  [[nodiscard]] std::string name_or_register(int atom) const;
  [[nodiscard]] std::string of_symbol(const symbol& named) const;
  [[nodiscard]] std::string of_parts(const operand& whole, const data_type* read_as) const;

  const analysis& facts_;
  std::vector<std::string> parameters_;
  std::vector<int> loop_numbers_;
  std::map<int, std::string> indices_;
};

}  // namespace lockstep::inspect::ptx
