// The kernel IR: what one element goes through, as straight-line code and structured loops on real numbers.
#pragma once

#include "ir/types.hpp"

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace lockstep::ir {

/// Real arithmetic rounds once to nearest, keeps subnormals, and is never contracted or reordered outside fast mode.
/// Integer arithmetic wraps. Where a primitive needs something of its operands and does not get it, its result is
/// unspecified; `meaning.hpp` builds the operations, which are defined everywhere, on top of these.
enum class prim : std::uint8_t {
  constant,   ///< `immediate` is its word
  parameter,  ///< number `immediate` of a function
  argument,   ///< scalar number `immediate` of a kernel
  table,      ///< word `in[0]` of the kernel's table
  load,       ///< this element of access number `immediate`
  load_at,    ///< the same, `in[0]` elements further on
  copy,
  add,
  subtract,
  multiply,
  divide,     ///< integers truncate; the divisor is not 0, nor -1 under the lowest value
  remainder,  ///< of that division, with the dividend's sign; for floats, the exact `fmod`
  negate,
  abs,  ///< floats only, as are the next six
  sqrt,
  fma,
  floor,
  ceil,
  trunc,
  rint,
  bit_and,  ///< integers and booleans, as are the next three
  bit_or,
  bit_xor,
  bit_not,
  shift_left,  ///< by less than the width
  shift_right,
  multiply_high,  ///< uint32 and uint64
  equal,
  not_equal,
  less,
  less_equal,
  select,    ///< `in[0] ? in[1] : in[2]`
  convert,   ///< between numbers, or from a boolean; a real that becomes an integer must fit
  bit_cast,  ///< between types of one size
  call,      ///< `callee(in...)`
  rarely,    ///< `in[0] ? callee(in[2], in[3]) : in[1]`, as a branch
  // The rest are statements, which stay where they were written.
  carry,         ///< a variable that starts as `in[0]`, declared just before its loop
  loop,          ///< `in[0]` iterations, or endless without it; its value is the iteration's number, an int32
  leave_unless,  ///< this element leaves an endless loop, with its variables as they are, unless `in[0]`
  assign,        ///< variable `in[0]` is `in[1]` on the next iteration; these come last in a loop
  end_loop,
  report_unless,  ///< unless `in[0]`, fills the `fault_cell` at address `in[2]` with the integer `in[1]`
  store,          ///< `in[0]` to this element of access number `immediate`
  store_at,       ///< the same, `in[1]` elements further on
};

constexpr bool is_statement(prim code) { return code >= prim::carry; }

struct function;

struct instruction {
  prim code = prim::constant;
  dtype type = bool_;
  std::array<std::int32_t, 4> in{-1, -1, -1, -1};  ///< earlier instructions; -1 where there is none
  word immediate = 0;
  const function* callee = nullptr;

  friend bool operator==(const instruction&, const instruction&) = default;
};

struct program {
  std::vector<instruction> code;
  std::vector<std::int32_t> results;

  /// Roughly the machine instructions of one pass through the code, calls included.
  [[nodiscard]] int cost() const;
  /// Appends bytes that are equal for equal programs within one process.
  void append_key(std::string& key) const;
};

/// A function of the math library, or a rare path of one. It lives until the process ends.
struct function {
  std::string name;
  std::vector<dtype> parameters;
  program body;
  /// The same template on plain numbers, applied to `count` elements: the interpreter's way to call it.
  void (*plain)(void* result, const void* first, const void* second, int count) = nullptr;
};

template <class T>
void append_key(std::string& key, const T& field) {
  static_assert(std::has_unique_object_representations_v<T>);
  key.append(reinterpret_cast<const char*>(&field), sizeof(T));  // NOLINT(bugprone-sizeof-expression): pointers too
}

template <class... T>
  requires(sizeof...(T) > 1)
void append_key(std::string& key, const T&... fields) {
  (append_key(key, fields), ...);
}

}  // namespace lockstep::ir
