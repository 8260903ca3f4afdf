#include "inspect/ptx/analysis/polynomial.hpp"

#include <numeric>

namespace lockstep::inspect::ptx {
namespace {

std::uint64_t bits(std::int64_t number) { return static_cast<std::uint64_t>(number); }

polynomial collect(std::vector<term> terms) {
  std::ranges::sort(terms);
  polynomial sum;
  for (const term& one : terms) {
    if (sum.terms.empty() || sum.terms.back().atoms != one.atoms) sum.terms.push_back({one.atoms, 0});
    sum.terms.back().factor = static_cast<std::int64_t>(bits(sum.terms.back().factor) + bits(one.factor));
  }
  std::erase_if(sum.terms, [](const term& one) { return one.factor == 0; });
  return sum;
}

}  // namespace

polynomial polynomial::constant(std::int64_t number) { return collect({{.factor = number}}); }

polynomial polynomial::atom(int id) { return {{{{id, -1, -1, -1}, 1}}}; }

std::optional<std::int64_t> polynomial::as_constant() const {
  return terms.empty() || terms.back().degree() == 0 ? std::optional{constant_part()} : std::nullopt;
}

std::int64_t polynomial::constant_part() const {
  return !terms.empty() && terms[0].degree() == 0 ? terms[0].factor : 0;
}

polynomial polynomial::variable_part() const { return {{terms.begin() + (constant_part() == 0 ? 0 : 1), terms.end()}}; }

bool polynomial::has(int atom) const {
  return std::ranges::any_of(terms, [&](const term& one) { return std::ranges::count(one.atoms, atom) > 0; });
}

polynomial polynomial::slope(int atom) const {
  std::vector<term> found;
  for (term one : terms) {
    auto* place = std::ranges::find(one.atoms, atom);
    if (place == one.atoms.end()) continue;
    *std::shift_left(place, one.atoms.end(), 1) = -1;
    found.push_back(one);
  }
  return collect(std::move(found));
}

polynomial polynomial::without(int atom) const {
  polynomial rest = *this;
  std::erase_if(rest.terms, [&](const term& one) { return std::ranges::count(one.atoms, atom) > 0; });
  return rest;
}

std::uint64_t polynomial::content() const {
  std::uint64_t divisor = 0;
  for (const term& one : terms) divisor = std::gcd(divisor, one.factor < 0 ? -bits(one.factor) : bits(one.factor));
  return divisor;
}

polynomial polynomial::times(std::int64_t factor) const {
  std::vector<term> scaled = terms;
  for (term& one : scaled) one.factor = static_cast<std::int64_t>(bits(one.factor) * bits(factor));
  return collect(std::move(scaled));
}

polynomial polynomial::divided(std::int64_t divisor) const {
  polynomial quotient = *this;
  for (term& one : quotient.terms) one.factor /= divisor;
  return quotient;
}

polynomial operator+(const polynomial& a, const polynomial& b) {
  std::vector<term> all = a.terms;
  for (const term& one : b.terms) all.push_back(one);
  return collect(std::move(all));
}

polynomial operator-(const polynomial& a, const polynomial& b) { return a + b.times(-1); }

std::optional<polynomial> multiply(const polynomial& a, const polynomial& b) {
  std::vector<term> all;
  for (const term& left : a.terms) {
    for (const term& right : b.terms) {
      if (left.degree() + right.degree() > std::ssize(left.atoms)) return std::nullopt;
      std::array<int, 8> both{};
      std::ranges::merge(left.atoms, right.atoms, both.begin(), std::greater{});
      all.push_back(
          {{both[0], both[1], both[2], both[3]}, static_cast<std::int64_t>(bits(left.factor) * bits(right.factor))});
    }
  }
  return collect(std::move(all));
}

}  // namespace lockstep::inspect::ptx
