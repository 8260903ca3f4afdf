// min, max and clamp, which kernels cannot take from std.
#pragma once

#include <lockstep/detail/scalar.hpp>

namespace lockstep {

/// As std::min, but the types may differ: they are converted as for `<`. For NaN and -0, see `minimum`.
template <detail::arithmetic A, detail::arithmetic B>
LS_FN constexpr detail::common<A, B> min(A a, B b) {
  const auto x = static_cast<detail::common<A, B>>(a);
  const auto y = static_cast<detail::common<A, B>>(b);
  return y < x ? y : x;
}

template <detail::arithmetic A, detail::arithmetic B>
LS_FN constexpr detail::common<A, B> max(A a, B b) {
  const auto x = static_cast<detail::common<A, B>>(a);
  const auto y = static_cast<detail::common<A, B>>(b);
  return x < y ? y : x;
}

/// A NaN stays NaN.
template <detail::arithmetic X, detail::arithmetic Low, detail::arithmetic High>
LS_FN constexpr auto clamp(X x, Low low, High high) {
  return lockstep::min(lockstep::max(x, low), high);
}

}  // namespace lockstep
