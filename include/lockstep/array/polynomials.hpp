// Polynomials as vectors of coefficients, the highest power first, as in NumPy's `polyval` and its likes.
#pragma once

#include <lockstep/array/handle.hpp>

namespace lockstep {

/// By Horner's rule. Further axes of `p` broadcast against `x`.
[[nodiscard]] array polyval(const array& p, const array& x);

[[nodiscard]] array polyadd(const array& a, const array& b);
[[nodiscard]] array polysub(const array& a, const array& b);
/// It drops leading zeros first, and so waits for both.
[[nodiscard]] array polymul(const array& a, const array& b);
/// The quotient and the remainder. It waits for the remainder, to drop its leading terms of at most 1e-8.
[[nodiscard]] std::pair<array, array> polydiv(const array& u, const array& v);

[[nodiscard]] array polyder(const array& p, int order = 1);
/// `constants` has one for each integration, or one for all; by default they are 0.
[[nodiscard]] array polyint(const array& p, int order = 1, const std::optional<array>& constants = {});

/// The polynomial with these roots and a first coefficient of 1; of a square matrix, the characteristic polynomial.
/// It is real if the roots come in conjugate pairs, so it waits for complex ones.
[[nodiscard]] array poly(const array& zeros);
/// The eigenvalues of the companion matrix. It waits for them, since they are real if `p` is and all of them are.
[[nodiscard]] array roots(const array& p);

struct polyfit_result {
  array coefficients;  ///< with a column for each of `y`, if that is a matrix
  array residuals, rank, singular_values;
  double rcond;
  array covariance;  ///< of the coefficients, if one was asked for
};

/// Whether the weights are 1 / sigma, or only in proportion to that, so that the residuals must set the scale.
enum class fit_covariance : std::uint8_t { none, unscaled, scaled };

/// The least-squares fit. `weights` multiply the residuals before they are squared. See `linalg::lstsq`.
[[nodiscard]] polyfit_result polyfit(const array& x, const array& y, int degree, std::optional<double> rcond = {},
                                     const std::optional<array>& weights = {},
                                     fit_covariance covariance = fit_covariance::none);

}  // namespace lockstep
