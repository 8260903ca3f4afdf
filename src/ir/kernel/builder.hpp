// Writes kernel IR with the syntax of arithmetic.
#pragma once

#include "ir/kernel/program.hpp"

#include <initializer_list>
#include <span>
#include <unordered_map>
#include <vector>

namespace lockstep::ir {

/// The result of an instruction in the thread's current builder, or a literal that takes its partner's type.
struct value {
  value() = default;
  value(double number) : literal(number) {}
  value(std::int32_t instruction, dtype its_type) : id(instruction), type(its_type) {}

  std::int32_t id = -1;
  dtype type = bool_;
  double literal = 0;
};

/// Is the thread's current builder while it lives. It writes a repeated expression once, places each expression
/// outside the loops that it does not depend on, and drops what nothing uses.
class builder {
public:
  builder();
  ~builder();
  builder(const builder&) = delete;
  builder& operator=(const builder&) = delete;

  [[nodiscard]] static builder& current();

  value add(const instruction& next);
  [[nodiscard]] const instruction& operator[](value of) const { return code_[of.id]; }

  /// Opens a loop of `iterations` iterations, or an endless one for `value{}`. Replaces each of `state` by its
  /// variable, which holds the final value once the loop is closed. Returns the iteration's number.
  value open_loop(value iterations, std::span<value> state);
  void close_loop(std::span<const value> next);

  [[nodiscard]] program finish(std::span<const value> results) const;

private:
  struct hash {
    std::size_t operator()(const instruction& each) const;
  };
  struct block {
    std::vector<std::int32_t> order;
    std::vector<value> variables;
  };

  builder* outer_;
  std::vector<instruction> code_;
  std::vector<std::size_t> depth_;  ///< of the innermost loop that each instruction depends on
  std::vector<block> blocks_{1};
  std::unordered_map<instruction, std::int32_t, hash> known_;
};

std::array<std::int32_t, 4> operands(std::initializer_list<value> in);
value emit(prim code, dtype type, std::initializer_list<value> in = {}, word immediate = 0);
value call(const function& callee, std::initializer_list<value> in);

/// Keeps the low bytes of `bits`.
value constant_bits(dtype type, word bits);
value constant(dtype type, double number);

value operator+(value a, value b);
value operator-(value a, value b);
value operator*(value a, value b);
value operator/(value a, value b);
value operator%(value a, value b);
value operator&(value a, value b);
value operator|(value a, value b);
value operator^(value a, value b);
value operator<<(value a, value b);
value operator>>(value a, value b);
value operator==(value a, value b);
value operator!=(value a, value b);
value operator<(value a, value b);
value operator<=(value a, value b);
value operator>(value a, value b);
value operator>=(value a, value b);
value operator-(value a);
value operator~(value a);
value operator!(value a);

value select(value mask, value a, value b);
value convert(dtype type, value a);
value bit_cast(dtype type, value a);
inline value abs(value a) { return emit(prim::abs, a.type, {a}); }
inline value sqrt(value a) { return emit(prim::sqrt, a.type, {a}); }
inline value floor(value a) { return emit(prim::floor, a.type, {a}); }

}  // namespace lockstep::ir
