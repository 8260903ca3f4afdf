// asin, acos, atan and atan2: each is a multiple of pi/2 plus an odd series in a small argument.
#pragma once

#include <lockstep/detail/math/coefficients.hpp>

namespace lockstep::detail::math {

/// quadrants pi/2 + u + u z p
template <class R>
LS_FN R add_quadrants(R quadrants, R u, R z, R p) {
  using C = constants<scalar_of<R>>;
  return fma(quadrants, C::half_pi_hi, u) + fma(u * z, p, quadrants * C::half_pi_mid);
}

// Above 1/2, acos a = 2 asin(sqrt z), where z = (1 - a) / 2.

template <class R>
LS_FN R asin(R x) {
  using T = scalar_of<R>;
  const R a = abs(x);
  const auto large = a > T{0.5};
  const R z = select(large, fma(a, T{-0.5}, T{0.5}), a * a);
  const R u = select(large, sqrt(z) * T{-2}, a);
  // With pi/2 split at 3/2, the first sum is exact wherever the result is below 1.
  const R quadrants = select(large, T{1}, constant_like(x, T{0}));
  const R tail = fma(u * z, asin_polynomial(z), quadrants * T{0.070796326794896619});
  return flip_sign(fma(quadrants, T{1.5}, u) + tail, to_bits(x));
}

template <class R>
LS_FN R acos(R x) {
  using T = scalar_of<R>;
  const R a = abs(x);
  const auto large = a > T{0.5};
  const R z = select(large, fma(a, T{-0.5}, T{0.5}), a * a);
  const R u = select(large, flip_sign(sqrt(z) * T{2}, to_bits(x)), -x);
  const R quadrants = select(large, select(x < T{0}, T{2}, constant_like(x, T{0})), T{1});
  return add_quadrants(quadrants, u, z, asin_polynomial(z));
}

template <class R>
LS_FN R atan(R x) {
  using T = scalar_of<R>;
  const R a = abs(x);
  const auto large = a > T{1};
  const R u = select(large, T{-1} / a, a);
  const R z = u * u;
  return flip_sign(add_quadrants(select(large, T{1}, constant_like(x, T{0})), u, z, atan_polynomial(z)), to_bits(x));
}

template <class R>
LS_FN R atan2(R y, R x) {
  using T = scalar_of<R>;
  const R across = abs(x);
  const R up = abs(y);
  const auto steep = up > across;
  const R zero = constant_like(x, T{0});
  const R quotient = select(steep, -across, up) / select(steep, up, across);
  const R ratio = select(up == across, select(up == T{0}, zero, T{1}), quotient);  // also 0/0 and inf/inf
  const R u = flip_sign(ratio, to_bits(x));
  const R z = u * u;
  const R quadrants = select(steep, T{1}, select(sign_of(x) != word_of<R>{0}, T{2}, zero));
  return flip_sign(add_quadrants(quadrants, u, z, atan_polynomial(z)), to_bits(y));
}

}  // namespace lockstep::detail::math
