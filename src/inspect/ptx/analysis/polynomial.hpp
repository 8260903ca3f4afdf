// Polynomials with integer coefficients. An atom is the index of a value that is not taken apart.
#pragma once

#include <algorithm>
#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace lockstep::inspect::ptx {

struct term {
  /// Descending, and filled up with -1.
  std::array<int, 4> atoms{-1, -1, -1, -1};
  std::int64_t factor = 0;

  [[nodiscard]] int degree() const { return static_cast<int>(std::ranges::find(atoms, -1) - atoms.begin()); }
  [[nodiscard]] std::span<const int> used_atoms() const { return std::span{atoms}.first(degree()); }
  friend auto operator<=>(const term&, const term&) = default;
};

/// Coefficients wrap at 64 bits.
struct polynomial {
  std::vector<term> terms;  ///< sorted by their atoms, so a constant comes first; none has the factor 0

  [[nodiscard]] static polynomial constant(std::int64_t number);
  [[nodiscard]] static polynomial atom(int id);

  [[nodiscard]] std::optional<std::int64_t> as_constant() const;
  [[nodiscard]] std::int64_t constant_part() const;
  [[nodiscard]] polynomial variable_part() const;
  [[nodiscard]] bool has(int atom) const;
  [[nodiscard]] bool any_atom(auto test) const {
    return std::ranges::any_of(terms, [&](const term& one) { return std::ranges::any_of(one.used_atoms(), test); });
  }
  /// `b` of `a + b * atom`.
  [[nodiscard]] polynomial slope(int atom) const;
  /// `a` of `a + b * atom`.
  [[nodiscard]] polynomial without(int atom) const;
  /// The greatest common divisor of the coefficients, or 0.
  [[nodiscard]] std::uint64_t content() const;
  [[nodiscard]] polynomial times(std::int64_t factor) const;
  /// By a positive divisor of the content.
  [[nodiscard]] polynomial divided(std::int64_t divisor) const;

  friend auto operator<=>(const polynomial&, const polynomial&) = default;
};

[[nodiscard]] polynomial operator+(const polynomial& a, const polynomial& b);
[[nodiscard]] polynomial operator-(const polynomial& a, const polynomial& b);
/// Nothing if a term would have too many atoms.
[[nodiscard]] std::optional<polynomial> multiply(const polynomial& a, const polynomial& b);

}  // namespace lockstep::inspect::ptx
