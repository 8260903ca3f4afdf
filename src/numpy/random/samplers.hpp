// The methods behind the distributions that need a loop. Each takes parameters that have been checked, and gives
// float64. None loses accuracy to cancellation where its parameters are very large or very small.
#pragma once

#include "numpy/random/draw.hpp"

namespace lockstep::random {

/// `body * exp(log_factor)`. A small shape gives numbers that underflow, though their ratios do not.
struct gamma_number {
  quantity body, log_factor;

  [[nodiscard]] quantity value() const { return body * exp(log_factor); }
};

[[nodiscard]] gamma_number sample_gamma(draw& from, const quantity& k);
[[nodiscard]] quantity sample_poisson(draw& from, const quantity& mean);
/// For `p` up to a half.
[[nodiscard]] quantity sample_binomial(draw& from, const quantity& n, const quantity& p);
[[nodiscard]] quantity sample_hypergeometric(draw& from, const quantity& good, const quantity& bad,
                                             const quantity& taken);
/// Around 0.
[[nodiscard]] quantity sample_von_mises(draw& from, const quantity& kappa);
[[nodiscard]] quantity sample_zipf(draw& from, const quantity& a);

/// The number of trials as int64, which is exact where a float64 is not.
[[nodiscard]] array exact_count(const draw& from, const parameter& n);

}  // namespace lockstep::random
