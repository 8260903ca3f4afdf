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

struct kernel_module;

/// Is the thread's current builder while it lives. It writes a repeated expression once, and drops what nothing uses.
/// It places an expression outside the loops that it does not depend on, but never outside a branch.
class builder {
public:
  /// With a module, it writes a procedure of that. Integer arithmetic through the operators is then on positions, and
  /// must not overflow. Without one, it writes an element program.
  explicit builder(const kernel_module* module = nullptr);
  ~builder();
  builder(const builder&) = delete;
  builder& operator=(const builder&) = delete;

  [[nodiscard]] static builder& current();

  [[nodiscard]] const kernel_module* module() const { return module_; }

  value add(instruction next);
  [[nodiscard]] const instruction& operator[](value of) const { return code_[of.id]; }

  /// Adds an instruction that opens a scope, which lasts until `close`.
  value open(const instruction& first);
  void close(prim last = prim::end);

  /// For element programs. Opens a loop of `iterations` iterations, or an endless one for `value{}`. Replaces each of
  /// `state` by its variable, which holds the final value once the loop is closed. Returns the iteration's number.
  value open_loop(value iterations, std::span<value> state);
  void close_loop(std::span<const value> next);

  [[nodiscard]] program finish(std::span<const value> results) const;

private:
  struct hash {
    std::size_t operator()(const instruction& each) const;
  };
  struct scope {
    std::vector<std::int32_t> order;
    std::vector<value> variables;  ///< that an element program's loop carries
    std::size_t floor = 0;         ///< the outermost scope that its expressions may move to
  };

  builder* outer_;
  const kernel_module* module_;
  std::vector<instruction> code_;
  std::vector<std::size_t> depth_;  ///< of the innermost scope that each instruction depends on
  std::vector<scope> scopes_{1};
  std::unordered_map<instruction, std::int32_t, hash> known_;
};

std::array<std::int32_t, 4> operands(std::initializer_list<value> in);
value emit(prim code, dtype type, std::initializer_list<value> in = {}, word immediate = 0);
value call(const function& callee, std::initializer_list<value> in);

/// Keeps the low bytes of `bits`.
value constant_bits(dtype type, word bits);
value constant(dtype type, double number);

/// Whether it is a constant with this word.
[[nodiscard]] bool is_constant(value a, word bits);
[[nodiscard]] inline bool is_vector(value a) { return a.id >= 0 && builder::current()[a].is_vector; }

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
