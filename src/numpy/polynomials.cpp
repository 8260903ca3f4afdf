#include <lockstep/array/joining.hpp>
#include <lockstep/array/linalg.hpp>
#include <lockstep/array/matrices.hpp>
#include <lockstep/array/padding.hpp>
#include <lockstep/array/polynomials.hpp>
#include <lockstep/array/products.hpp>
#include <lockstep/array/searching.hpp>
#include <lockstep/array/sorting.hpp>

#include "numpy/numeric/common.hpp"

#include <algorithm>

namespace lockstep {
namespace {

using namespace arrays;

array coefficients(const char* call, const array& p) {
  if (state_of(call, p).view.layout->rank() > 1)
    fail<value_error>(call, "a polynomial is a vector of coefficients, but this has shape {}", to_string(p.shape()));
  return atleast_1d(p);
}

array with_zeros(const array& p, std::int64_t before, std::int64_t after) { return pad(p, {{before, after}}); }

std::pair<array, array> aligned(const char* call, const array& first, const array& second) {
  const array a = coefficients(call, first), b = coefficients(call, second);
  const std::int64_t length = std::max(a.size(), b.size());
  return {with_zeros(a, length - a.size(), 0), with_zeros(b, length - b.size(), 0)};
}

/// The zero polynomial keeps one coefficient.
array without_leading_zeros(const array& p) {
  const array rest = trim_zeros(p, trimmed::front);
  return rest.size() > 0 ? rest : zeros(1, p.dtype(), p.device());
}

void require_order(const char* call, int order) {
  if (order < 0) fail<value_error>(call, "the order is {}, but cannot be negative", order);
}

}  // namespace

array polyval(const array& p, const array& x) {
  require_rank("polyval", p, 1);
  array value = zeros_like(x);
  for (std::int64_t k = 0; k < p.shape(0); ++k) value = std::move(value) * x + p[k];
  return value;
}

array polyadd(const array& a, const array& b) {
  auto [left, right] = aligned("polyadd", a, b);
  return std::move(left) + std::move(right);
}

array polysub(const array& a, const array& b) {
  auto [left, right] = aligned("polysub", a, b);
  return std::move(left) - std::move(right);
}

array polymul(const array& a, const array& b) {
  return convolve(without_leading_zeros(coefficients("polymul", a)), without_leading_zeros(coefficients("polymul", b)));
}

std::pair<array, array> polydiv(const array& u, const array& v) {
  const dtype type = promote_types(inexact_type(u.dtype()), inexact_type(v.dtype()));
  const array divisor = astype(coefficients("polydiv", v), type), rest = astype(coefficients("polydiv", u), type);
  if (divisor.size() == 0 || rest.size() == 0)
    fail<value_error>("polydiv", "a polynomial needs at least one coefficient");
  const std::int64_t steps = rest.size() - divisor.size() + 1;
  const array quotient = zeros(std::max<std::int64_t>(steps, 1), type, u.device());
  for (std::int64_t k = 0; k < steps; ++k) {
    quotient[k] = 1 / divisor[0] * rest[k];
    rest[slice{k, k + divisor.size()}] -= quotient[k] * divisor;
  }
  constexpr double negligible = 1e-8;  // as in NumPy
  const std::int64_t length = trim_zeros(!(abs(rest) <= negligible), trimmed::front).size();
  return {quotient, copy(rest[slice{-std::max<std::int64_t>(length, 1), end}])};
}

array polyder(const array& p, int order) {
  require_order("polyder", order);
  array result = copy(coefficients("polyder", p));
  for (int step = 0; step < order; ++step)
    result = result[slice{0, -1}] * arange(result.size() - 1, 0, -1, int64, p.device());
  return result;
}

array polyint(const array& p, int order, const std::optional<array>& constants) {
  require_order("polyint", order);
  const array given = constants ? coefficients("polyint", *constants) : zeros(1, float64, p.device());
  if (given.size() != 1 && given.size() < order)
    fail<value_error>("polyint", "{} constants are too few for {} integrations; give one for each, or one for all",
                      given.size(), order);
  array result = copy(coefficients("polyint", p));
  for (int step = 0; step < order; ++step)
    result = append(result / arange(result.size(), 0, -1, int64, p.device()), given[step % given.size()]);
  return result;
}

array poly(const array& zeros) {
  const bool is_matrix = zeros.ndim() == 2 && zeros.shape(0) == zeros.shape(1) && zeros.size() > 0;
  if (!is_matrix && zeros.ndim() > 1)
    fail<value_error>("poly", "it takes a vector of roots or a square matrix, not shape {}", to_string(zeros.shape()));
  const array given = is_matrix ? linalg::eigvals(zeros) : atleast_1d(zeros);
  if (given.size() == 0) return ones({}, float64, zeros.device());
  array product = astype(arange(given.size() + 1, int64, zeros.device()) == 0, inexact_type(given.dtype()));
  for (std::int64_t k = 0; k < given.size(); ++k)
    product = product - given[k] * with_zeros(product[slice{0, -1}], 1, 0);
  const bool is_real = !ir::is_complex(given.dtype()) || (is_matrix && !ir::is_complex(zeros.dtype())) ||
                       all(sort(given) == sort(conj(given)));
  return is_real ? real(std::move(product)) : product;
}

array roots(const array& p) {
  const array leading = trim_zeros(coefficients("roots", p), trimmed::front);
  const array inner = astype(trim_zeros(leading, trimmed::back), inexact_type(p.dtype()));
  const std::int64_t degree = inner.size() - 1, at_zero = leading.size() - inner.size();
  if (degree < 1) return zeros(at_zero, float64, p.device());
  const array below = eye(degree - 1, degree, 0, inner.dtype(), p.device());
  const array found = with_zeros(linalg::eigvals(vstack({-inner[slice{1, end}] / inner[0], below})), 0, at_zero);
  return !ir::is_complex(p.dtype()) && all(imag(found) == 0) ? copy(real(found)) : found;
}

polyfit_result polyfit(const array& x, const array& y, int degree, std::optional<double> rcond,
                       const std::optional<array>& weights, fit_covariance covariance) {
  constexpr const char* call = "polyfit";
  if (degree < 0) fail<value_error>(call, "the degree is {}, but cannot be negative", degree);
  if (x.ndim() != 1 || x.size() == 0 || y.ndim() < 1 || y.ndim() > 2 || y.shape(0) != x.size())
    fail<type_error>(call, "x has shape {} and y has {}, but x must be a vector with an element for each row of y",
                     to_string(x.shape()), to_string(y.shape()));
  if (weights && weights->shape() != x.shape())
    fail<type_error>(call, "the weights have shape {}, but x has {}", to_string(weights->shape()),
                     to_string(x.shape()));
  const std::int64_t freedom = x.size() - degree - 1;
  if (covariance == fit_covariance::scaled && freedom <= 0)
    fail<value_error>(call,
                      "{} points leave no residuals to scale the covariance of degree {}; ask for the unscaled one",
                      x.size(), degree);

  const auto per_row = [&](const array& values) { return y.ndim() == 2 ? expand_dims(values, -1) : values; };
  const double bound = rcond.value_or(static_cast<double>(x.size()) * limits_of(x.dtype()).epsilon);
  array powers = vander(astype(x, promote_types(x.dtype(), float64)), degree + 1), values = y;
  if (weights) {
    powers = std::move(powers) * expand_dims(*weights, -1);
    values = y * per_row(*weights);
  }
  // Columns of equal length are better conditioned.
  const array lengths = linalg::vector_norm(powers, 2, 0), scale = where(lengths > 0, lengths, 1);
  powers = std::move(powers) / scale;
  const linalg::lstsq_result fit = linalg::lstsq(powers, values, bound);
  polyfit_result result{fit.x / per_row(scale), fit.residuals, fit.rank, fit.s, bound, {}};
  if (covariance == fit_covariance::none) return result;
  result.covariance = per_row(linalg::inv(matmul(conj(transpose(powers)), powers)) / outer(scale, scale));
  if (covariance == fit_covariance::scaled) result.covariance = result.covariance * (fit.residuals / freedom);
  return result;
}

}  // namespace lockstep
