// Floats with an unlimited exponent, for products that the host computes itself.
//
// Scaling by a power of two is exact, so these give the bits of scaled_product.hpp. They need no branch, so loops over
// them are vectorised. Complex numbers cannot do this: whether their smaller part underflows depends on the scaling.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace lockstep::ir {

/// Stands for significand * 2^exponent. The significand is zero, infinite, NaN, or of a magnitude in [1, 2^96).
template <class Real>
struct split_float {
  Real significand;
  std::int64_t exponent;

  /// `x * 2^shift`, with a significand below 2 if it is finite.
  [[nodiscard]] static split_float of(Real x, std::int64_t shift = 0) {
    const bits lift = -bits{(std::bit_cast<bits>(x) & infinity) == 0} & 64;  // makes a subnormal normal
    const auto lifted = std::bit_cast<bits>(x * power_of_two(lift));
    const bits field = lifted & infinity, is_normal = -bits{(field != 0) && (field != infinity)};
    return {std::bit_cast<Real>(lifted ^ (is_normal & (field ^ one))),
            shift + static_cast<std::int64_t>(field >> fraction_bits) - bias - static_cast<std::int64_t>(lift)};
  }

  [[nodiscard]] Real rounded() const {
    // Processors underflow slowly, so a number far below the range is replaced by zero first.
    const auto pattern = std::bit_cast<bits>(significand);
    const bits vanishes = -bits{exponent < -bias - fraction_bits - 97} & -bits{(pattern & infinity) != infinity};
    const auto kept = std::bit_cast<Real>(pattern & ~(vanishes >> 1));
    // Only the second multiplication can round.
    const auto total = static_cast<bits>(std::clamp(exponent, 2 - 2 * bias, 2 * bias)), half = total >> 1;
    return kept * power_of_two(half) * power_of_two(total - half);
  }

  friend split_float operator*(split_float a, split_float b) {
    return of(a.significand * b.significand, a.exponent + b.exponent);
  }

private:
  using bits = std::conditional_t<sizeof(Real) == 4, std::uint32_t, std::uint64_t>;
  static constexpr int fraction_bits = std::numeric_limits<Real>::digits - 1;
  static constexpr std::int64_t bias = std::numeric_limits<Real>::max_exponent - 1;
  static constexpr auto one = std::bit_cast<bits>(Real{1});
  static constexpr auto infinity = std::bit_cast<bits>(std::numeric_limits<Real>::infinity());

  /// Reads only the low bits of `n`, as a signed number.
  static Real power_of_two(bits n) { return std::bit_cast<Real>(one + (n << fraction_bits)); }
};

/// The product of at least one factor, in the order of reduction.hpp.
template <class Real>
[[nodiscard]] split_float<Real> split_product(const Real* factors, std::int64_t count);

}  // namespace lockstep::ir
