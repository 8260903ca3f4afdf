// A module of PTX as it is written, with its names resolved. It refers to the text that it was parsed from.
#pragma once

#include <lockstep/inspect/gpus.hpp>

#include <array>
#include <deque>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "inspect/ptx/syntax/opcodes.hpp"

namespace lockstep::inspect::ptx {

/// An index that points at nothing.
inline constexpr int none = -1;

struct symbol {
  enum class kind : std::uint8_t {
    reg,
    special,
    variable,   ///< in memory, or an argument of a call
    parameter,  ///< of this function
    result,     ///< of this function
    label,
    outside,  ///< a function, or a name that a fragment does not declare
  };

  std::string_view name;
  const data_type* type = nullptr;  ///< null if it is not declared
  std::int64_t bytes = 0;           ///< 0 for an array without a size
  int position = none;              ///< of a parameter in its list; of a label, the instruction after it
  kind is = kind::outside;
  space in = space::generic;
  bool is_array = false;
  bool is_pointer = false;  ///< declared with `.ptr`
};

struct operand {
  enum class kind : std::uint8_t {
    name,  ///< a symbol, plus `number`
    integer,
    float32,  ///< `number` holds the bits
    float64,
    sink,     ///< `_`
    address,  ///< `[a+4]`, or `[a, b]` of a texture
    vector,   ///< `{a, b}`
    list,     ///< `(a, b)` of a call
    pair,     ///< `a|b`
  };

  std::int64_t number = 0;
  int index = none;         ///< of the symbol, or of the first part
  std::uint16_t parts = 0;  ///< of an address, a vector, a list or a pair
  kind is = kind::sink;
  bool negated = false;  ///< by `!` or `-`

  [[nodiscard]] bool is_leaf() const { return is == kind::name || is == kind::sink || is_literal(); }
  [[nodiscard]] bool is_literal() const { return is == kind::integer || is == kind::float32 || is == kind::float64; }
};

/// A `.loc`.
struct location {
  int file = 0, line = 0, column = 0;
  int inlined_at = none;     ///< the location of the call
  std::string_view routine;  ///< the label of the inlined function's name
};

struct instruction {
  const mnemonic* form = nullptr;
  std::string_view text;  ///< as written, without the semicolon
  int first = 0, count = 0;
  int guard = none;  ///< the predicate of `@p`
  int line = 0;
  int source = none;  ///< in the module's `locations`
  bool guard_negated = false;
  bool is_inline = false;  ///< between the comments that mark an `asm` statement
  bool no_unroll = false;  ///< after `.pragma "nounroll"`
};

/// `.reg .f32 %f<3>`, or a single register.
struct register_family {
  std::string_view prefix;
  const data_type* type;
  std::int64_t count;
};

/// `.maxntid 256, 1, 1`
struct tuning {
  std::string_view name;
  std::vector<int> numbers;
};

struct function {
  std::string_view name;
  bool is_kernel = false, is_fragment = false;
  int line = 0;
  int source = none;  ///< its first location, which is that of its declaration
  std::vector<int> parameters, results;
  std::vector<tuning> tunings;
  std::vector<register_family> registers;
  std::vector<symbol> symbols;
  std::vector<instruction> instructions;
  std::vector<operand> operands;
  std::map<int, std::vector<int>> jump_tables;  ///< the labels that the label of a `.branchtargets` stands for

  [[nodiscard]] std::span<const operand> operands_of(const instruction& of) const {
    return std::span{operands}.subspan(of.first, of.count);
  }
  [[nodiscard]] std::span<const operand> parts_of(const operand& of) const {
    return of.parts == 0 ? std::span<const operand>{} : std::span{operands}.subspan(of.index, of.parts);
  }
  /// Null for an operand that is no name.
  [[nodiscard]] const symbol* symbol_of(const operand& of) const {
    return of.is == operand::kind::name ? &symbols[of.index] : nullptr;
  }
  /// The numbers of a directive such as `.reqntid`. None if it is absent.
  [[nodiscard]] std::span<const int> tuned(std::string_view directive) const {
    for (const tuning& one : tunings) {
      if (one.name == directive) return one.numbers;
    }
    return {};
  }
};

/// The parts of a `call`.
struct call_site {
  std::span<const operand> results, arguments;
  const symbol* callee = nullptr;
};

[[nodiscard]] call_site call_of(const function& in, const instruction& call);
/// Null for an instruction that is no call.
[[nodiscard]] inline const symbol* callee_of(const function& in, const instruction& one) {
  return one.form->code == op::call ? call_of(in, one).callee : nullptr;
}

struct module_variable {
  symbol declared;
  std::string_view initialiser;
};

struct module {
  module() = default;
  module(module&&) = default;  // a copy would point into the original
  module& operator=(module&&) = default;

  version ptx_version;
  target compiled_for;
  bool debug = false;
  std::string_view text;      ///< from its `.version` on
  std::string_view preamble;  ///< the comments before that
  std::vector<function> functions;
  std::map<std::string_view, std::size_t> function_indices;
  std::map<std::string_view, module_variable> variables;
  std::vector<location> locations;
  std::map<int, std::string> files;
  std::map<std::string_view, std::string> debug_strings;
  std::deque<mnemonic> mnemonics;
  std::deque<std::string> spellings;  ///< of mnemonics that were written with spaces

  [[nodiscard]] bool is_fragment() const { return ptx_version == version{}; }
  /// Null unless it has a body here.
  [[nodiscard]] const function* find(std::string_view name) const;
};

/// One module, or several of a text in which they follow each other, as in the output of `cuobjdump -ptx`.
/// Text without a `.version` is a fragment, which may begin and end anywhere between two statements.
/// Throws `value_error` with a message that starts with `name` and the line.
[[nodiscard]] std::vector<module> parse(std::string_view text, std::string_view name);

}  // namespace lockstep::inspect::ptx
