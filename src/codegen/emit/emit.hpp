// Writes kernel IR as source text in any dialect.
#pragma once

#include "codegen/emit/dialect.hpp"

#include <lockstep/settings.hpp>

#include <functional>
#include <map>
#include <string>
#include <vector>

namespace lockstep::compiler {

/// "f32", "u8", "bool".
[[nodiscard]] std::string_view type_name(dtype type);

/// The bytes of the widest number that differs from element to element. It decides how many lanes a vector has.
[[nodiscard]] int widest_lane(const ir::program& code);

/// Spells an instruction that reaches outside the program: a parameter, an argument, a table word, a load or a store.
/// It gets the text of the operands, and returns an expression, or a statement for a store.
using outside_spelling = std::function<std::string(const ir::instruction&, int way, std::span<const std::string> in)>;

/// One emitter writes one source file: the statements of any number of programs, and the functions that they call.
class emitter {
public:
  /// `lane_bytes` is the width of a mask's lanes in a vector dialect.
  emitter(const dialect& language, math_mode mode, int lane_bytes = 0)
      : dialect_(language), mode_(mode), lane_bytes_(lane_bytes) {}

  struct text {
    std::string statements;
    std::vector<std::vector<std::string>> results;  ///< for each way
  };

  /// Interleaves the instructions for `ways` independent elements, or vectors of them, to hide each other's latency.
  [[nodiscard]] text write(const ir::program& code, int ways, const outside_spelling& outside);

  /// `combine` as a function of two `part` structs with members p0, p1, ..., after the struct and its `identity()`.
  [[nodiscard]] std::string write_reduction(const ir::program& combine, std::span<const ir::word> identity,
                                            std::string_view member_prefix = "");

  /// Type names, the dialect's prelude, and the functions that the programs written so far call.
  [[nodiscard]] std::string preamble() const;

  /// The type of something that differs from element to element.
  [[nodiscard]] std::string varying_type(dtype type) const;

private:
  class writer;

  std::string function_name(const ir::function& callee, bool vector);

  const dialect& dialect_;
  math_mode mode_;
  int lane_bytes_;
  std::map<std::pair<const ir::function*, bool>, std::string> names_;
  std::string functions_;
};

}  // namespace lockstep::compiler
