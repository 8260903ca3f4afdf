// Sizes and places in a grid. Includes no standard header, for NVRTC's sake.
#pragma once

#include <lockstep/detail/annotations.hpp>
#include <lockstep/detail/kernel_abi.hpp>
#include <lockstep/detail/scalar.hpp>

namespace lockstep {

/// Made from one to three integers of any types; the rest are 1. The members have 64 bits, so that
/// `block_idx().x * block_dim().x` cannot overflow.
struct dim3 {
  index_t x = 1;
  index_t y = 1;
  index_t z = 1;

  constexpr dim3() = default;
  template <detail::integer X, detail::integer Y = int, detail::integer Z = int>
  LS_FN constexpr dim3(X first, Y second = 1, Z third = 1)
      : x(static_cast<index_t>(first)), y(static_cast<index_t>(second)), z(static_cast<index_t>(third)) {}

  friend LS_FN constexpr bool operator==(const dim3& a, const dim3& b) {
    return a.x == b.x && a.y == b.y && a.z == b.z;
  }
};

/// The number of pieces of size `piece` that cover `count`.
template <detail::integer A, detail::integer B>
[[nodiscard]] LS_FN constexpr detail::common<A, B> ceil_div(A count, B piece) {
  using result = detail::common<A, B>;
  const auto a = static_cast<result>(count), b = static_cast<result>(piece);
  return static_cast<result>(a / b + (a % b > 0 ? 1 : 0));
}

}  // namespace lockstep
