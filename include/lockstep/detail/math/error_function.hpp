// erf and erfc.
#pragma once

#include <lockstep/detail/math/exponential.hpp>

namespace lockstep::detail::math {

template <class R>
LS_FN R erf(R x) {
  using T = scalar_of<R>;
  const R a = at_most(abs(x), by_width<R>(4, 6));
  const R small = fma(a, erf_polynomial(a * a), a);
  const auto reduced = reduce_exp(fma(a, -a, erf_tail_polynomial(a - T{1})), format<T>::bias);
  const R complement = exp_reduced(reduced.r());
  const R large = fma(complement, -power_of_two<R>(reduced.biased), T{1});
  return flip_sign(select(a < T{1}, small, large), to_bits(x));
}

/// erfc a for a >= 3/4. Both exp(-a^2) and the slowly varying factor beside it carry extra bits into their product.
template <class R>
LS_FN R erfc_tail(R a) {
  using T = scalar_of<R>;
  const R exponent = a * -a;
  const auto gauss = exp_extended(extended<R>{exponent, fma(a, -a, -exponent)});

  const R p = erfc_polynomial((a - T{3}) / (a + T{3}));
  const R divisor = a + T{0.5};
  const R inverse = T{1} / divisor;
  const R factor = (p + T{0.625}) * inverse;
  const R factor_lo = fma(factor, (divisor - a) - T{0.5}, fma(factor, -divisor, T{0.625}) + p) * inverse;

  const auto [hi, lo] = gauss.value;
  return scale_widely(fma(hi, factor, fma(hi + lo, factor_lo, lo * factor)), gauss.twice_biased);
}

template <class R>
LS_FN R erfc(R x) {
  using T = scalar_of<R>;
  const R a = at_most(abs(x), by_width<R>(10.25, 27.5));
  const R rough = T{1} - x;
  const R small = rough + fma(-x, erf_polynomial(x * x), (T{1} - rough) - x);
  const R tail = erfc_tail(a);
  return select(a < T{0.75}, small, select(x < T{0}, T{2} - tail, tail));
}

}  // namespace lockstep::detail::math
