// sinh, cosh, tanh and their inverses.
#pragma once

#include <lockstep/detail/math/exponential.hpp>
#include <lockstep/detail/math/logarithm.hpp>

namespace lockstep::detail::math {

/// With |x| = n log 2 + r, a quarter of sinh x or cosh x is up exp(r) -+ down exp(-r). A quarter, because 2^(n-1)
/// overflows before the result does.
template <class R>
struct hyperbolic_parts {
  R up;    // 2^(n-3)
  R down;  // 2^(-n-3)
  R r_hi;
  R odd;   // sinh r - r_hi
  R even;  // cosh r - 1
};

template <class R>
LS_FN hyperbolic_parts<R> split_hyperbolic(R x) {
  using T = scalar_of<R>;
  constexpr auto bias = format<T>::bias - 3;
  const R a = at_most(abs(x), by_width<R>(89.5, 710.6));
  const auto reduced = reduce_exp(a, bias);
  const R r = reduced.r();
  const R z = r * r;
  return {power_of_two<R>(reduced.biased), select(a < T{30}, power_of_two<R>(2 * bias - reduced.biased), T{0}),
          reduced.r_hi, fma(r * z, sinh_polynomial(z), reduced.r_lo()), fma(z, cosh_polynomial(z), T{0})};
}

/// Below this, x^3 is lost beside x.
template <class R>
LS_FN mask_of<R> is_tiny(R x) {
  return abs(x) < by_width<R>(0x1p-12, 0x1p-27);
}

template <class R>
LS_FN R sinh(R x) {
  const auto p = split_hyperbolic(x);
  const R sum = p.up + p.down;
  const R difference = p.up - p.down;
  const R quarter = fma(sum, p.r_hi, difference) + fma(sum, p.odd, difference * p.even);
  return select(is_tiny(x), x, flip_sign(quarter * scalar_of<R>{4}, to_bits(x)));
}

template <class R>
LS_FN R cosh(R x) {
  const auto p = split_hyperbolic(x);
  const R odd = p.r_hi + p.odd;
  const R falling = fma(p.down, p.even - odd, p.down);
  return (p.up + fma(p.up, p.even + odd, falling)) * scalar_of<R>{4};
}

template <class R>
LS_FN R tanh(R x) {
  using T = scalar_of<R>;
  const R a = at_most(abs(x), T{20});
  const R z = a * a;
  const R small = fma(a * z, tanh_polynomial(z), a);
  const auto reduced = reduce_exp(a + a, format<T>::bias);
  const R growth = exp_reduced(reduced.r());
  const R large = T{1} - T{2} / fma(growth, power_of_two<R>(reduced.biased), T{1});
  return flip_sign(select(a < T{0.625}, small, large), to_bits(x));
}

/// log(2x), which asinh and acosh approach. Also right for infinity and NaN.
template <class R>
LS_FN R log_of_twice(R x) {
  const auto reduced = reduce_log(x);
  return select(x < infinity<R>, base_e::log(log_argument<R>{reduced.e + scalar_of<R>{1}, reduced.f}), x);
}

// Each inverse is the logarithm of a rounded number w, plus the relative error of w.

template <class R>
LS_FN R asinh(R x) {
  using T = scalar_of<R>;
  const R a = abs(x);
  const R square = fma(a, a, T{1});
  const R root = sqrt(square);
  const R residual = fma(root, -root, square) + fma(a, a, T{1} - square);
  const R w = root + a;
  const R usual = log_corrected(w, fma((root - w) + a, root, residual * T{0.5}) / (root * w));
  const R result = rarely(!(a < T{0x1p60}), usual, [](R v) { return log_of_twice(v); }, a);
  return select(is_tiny(x), x, flip_sign(result, to_bits(x)));
}

template <class R>
LS_FN R acosh(R x) {
  using T = scalar_of<R>;
  const R square = fma(x, x, T{-1});
  const R root = sqrt(square);
  const R w = x + root;
  const R usual = log_corrected(w, fma((x - w) + root, root, fma(root, -root, square) * T{0.5}) / (root * w));
  const auto at_the_ends = [](R v) {
    return select(v < T{1}, not_a_number<R>, select(v == T{1}, T{0}, log_of_twice(v)));
  };
  return rarely(!((x > T{1}) & (x < T{0x1p60})), usual, at_the_ends, x);
}

template <class R>
LS_FN R atanh(R x) {
  using T = scalar_of<R>;
  const R a = abs(x);
  const R above = T{1} + a;
  const R below = T{1} - a;
  const R w = above / below;
  const R residual = fma(w, -below, above) + fma(w, a - (T{1} - below), a - (above - T{1}));
  const R inverse = horner(a, T{1}, T{-1}, T{0.8125}, T{-0.3125});  // near enough to 1 / (1 + a)
  const R inside = log_corrected(w, residual * inverse) * T{0.5};
  const R outside = select(a == T{1}, w, not_a_number<R>);
  return select(is_tiny(x), x, flip_sign(select(a < T{1}, inside, outside), to_bits(x)));
}

}  // namespace lockstep::detail::math
