#include "ir/ops/split_float.hpp"

#include "ir/wide_vectors.hpp"

#include <array>

namespace lockstep::ir {
namespace {

constexpr std::int64_t short_tree = 2048;

template <class Real>
LOCKSTEP_WIDE_VECTORS split_float<Real> short_product(const Real* factors, std::int64_t count) {
  std::array<Real, 2 * short_tree + 64> levels;  // NOLINT(*-member-init): each is written before it is read
  std::int64_t exponent = 0;
  Real* level = levels.data();
  for (;; factors = level) {
    for (std::int64_t k = 0; k < count; ++k) {
      const auto factor = split_float<Real>::of(factors[k]);
      level[k] = factor.significand;
      exponent += factor.exponent;
    }
    if (count == 1) return {*level, exponent};
    // Six levels take a significand below 2 to less than 2^64.
    for (int height = 0; height < 6 && count > 1; ++height) {
      Real* const next = level + count;
      for (std::int64_t k = 0; k < count / 2; ++k) next[k] = level[2 * k] * level[2 * k + 1];
      if (count % 2 != 0) next[count / 2] = level[count - 1];
      level = next;
      count -= count / 2;
    }
  }
}

}  // namespace

template <class Real>
split_float<Real> split_product(const Real* factors, std::int64_t count) {
  if (count <= short_tree) return short_product(factors, count);
  const auto half = static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(count - 1));
  const split_float<Real> left = split_product(factors, half);
  return left * split_product(factors + half, count - half);
}

template split_float<float> split_product(const float*, std::int64_t);
template split_float<double> split_product(const double*, std::int64_t);

}  // namespace lockstep::ir
