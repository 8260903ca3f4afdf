// Equations, inverses, determinants and powers.
#include "numpy/linalg/factorisations.hpp"

#include <algorithm>
#include <cfloat>

namespace lockstep::linalg {
namespace {

using namespace arrays;
using namespace algebra;

array solution(const char* call, const array& a, const array& b) {
  require_square(call, a);
  require_same_device(call, *state_of(call, a).device, *state_of(call, b).device);
  if (b.ndim() == 0 || b.shape(b.ndim() == 1 ? -1 : -2) != a.shape(-1))
    fail<value_error>(call, "matrices of shape {} need right sides with {} rows, not of shape {}", to_string(a.shape()),
                      a.shape(-1), to_string(b.shape()));
  const dtype type = promote_types(as_inexact(a).dtype(), as_inexact(b).dtype());
  const lu_factors factors{call, as_type(a, type)};
  if (b.ndim() > 1) return factors.solve(as_type(b, type));
  return factors.solve(as_type(b, type)(all, newaxis))(ellipsis, 0);
}

array inverse(const char* call, const array& given) {
  const array a = as_inexact(given);
  const lu_factors factors{call, a};
  return factors.solve(identity_like(a));
}

slogdet_result logarithm_of_product(const array& pivots) {
  const array sizes = abs(pivots), singular = any(sizes == 0, -1);
  return {where(singular, 0, prod(ir::is_float(pivots.dtype()) ? sign(pivots) : divided(pivots, sizes), -1)),
          sum(log(sizes), -1)};
}

/// Whether each singular value counts.
array significant(const array& a, const array& s, const std::optional<operand>& rtol) {
  const double epsilon = s.dtype() == float32 ? FLT_EPSILON : DBL_EPSILON;
  const array largest = s.shape(-1) == 0 ? sum(s, -1) : s(ellipsis, 0);
  const auto longer = static_cast<double>(std::max(a.shape(-1), a.shape(-2)));
  return s > (largest * rtol.value_or(epsilon * longer))(ellipsis, newaxis);
}

array adjoint(const array& a) { return matrix_transpose(conjugated(a)); }

/// The cheapest way to bracket a chain of matrices, by dynamic programming.
class chain {
public:
  explicit chain(const std::vector<array>& factors)
      : factors_(&factors), count_(factors.size()), best_(count_ * count_) {
    for (std::size_t first = count_; first-- > 0;) {
      for (std::size_t last = first + 1; last < count_; ++last) {
        const double size = static_cast<double>(factors[first].shape(0)) * static_cast<double>(factors[last].shape(1));
        for (std::size_t cut = first; cut < last; ++cut) {
          const double cost =
              at(first, cut).cost + at(cut + 1, last).cost + size * static_cast<double>(factors[cut].shape(1));
          if (cut == first || cost < at(first, last).cost) at(first, last) = {cost, cut};
        }
      }
    }
  }

  array product(std::size_t first, std::size_t last) {
    if (first == last) return (*factors_)[first];
    const std::size_t cut = at(first, last).cut;
    return matrix_product("linalg::multi_dot", product(first, cut), product(cut + 1, last));
  }

private:
  struct choice {
    double cost = 0;
    std::size_t cut = 0;
  };
  choice& at(std::size_t first, std::size_t last) { return best_[first * count_ + last]; }

  const std::vector<array>* factors_;
  std::size_t count_;
  std::vector<choice> best_;
};

}  // namespace

array solve(const array& a, const array& b) { return solution("linalg::solve", a, b); }

array inv(const array& a) { return inverse("linalg::inv", a); }

array det(const array& a) {
  const array pivots = lu_factors{"linalg::det", as_inexact(a)}.signed_pivots();
  return where(any(pivots == 0, -1), 0, prod(pivots, -1));
}

slogdet_result slogdet(const array& a) {
  return logarithm_of_product(lu_factors{"linalg::slogdet", as_inexact(a)}.signed_pivots());
}

array pinv(const array& a, const std::optional<operand>& rtol) {
  constexpr const char* call = "linalg::pinv";
  // The default cutoff is far below the rounding errors of float32, which would pass for singular values.
  const dtype type = as_inexact(a).dtype();
  const auto [u, s, vh] = decomposed(call, as_type(a, promote_types(type, float64)), singular_vectors::thin);
  const array reciprocals = where(significant(a, s, rtol.value_or(1e-15)), 1 / s, 0);
  return as_type(matrix_product(call, adjoint(vh), reciprocals(ellipsis, newaxis) * adjoint(u)), type);
}

array matrix_rank(const array& a, const std::optional<operand>& rtol, const std::optional<operand>& tol) {
  constexpr const char* call = "linalg::matrix_rank";
  if (rtol && tol) fail<value_error>(call, "pass tol or rtol, not both");
  if (a.ndim() < 2) return astype(any(a), int64);
  const array s = decomposed(call, a, singular_vectors::none).s;
  return sum(tol ? s > (zeros({}, s.dtype(), s.device()) + *tol)(ellipsis, newaxis) : significant(a, s, rtol), -1);
}

lstsq_result lstsq(const array& a, const array& b, std::optional<double> rtol) {
  constexpr const char* call = "linalg::lstsq";
  if (a.ndim() != 2 || b.ndim() < 1 || b.ndim() > 2 || b.shape(0) != a.shape(0))
    fail<linalg_error>(call,
                       "Incompatible dimensions {} and {}; it takes a matrix, and a vector or matrix with as many rows",
                       to_string(a.shape()), to_string(b.shape()));
  const dtype type = promote_types(as_inexact(a).dtype(), as_inexact(b).dtype()), real_type = ir::part_type(type);
  // With the epsilon of float32, the cutoff for a million rows would be a tenth of the largest singular value.
  const dtype wide = promote_types(type, float64);
  lstsq_result result;
  {
    const array sides = as_type(b.ndim() == 1 ? b(all, newaxis) : b, wide);
    const auto [u, s, vh] = decomposed(call, as_type(a, wide), singular_vectors::thin);
    // As in LAPACK, a negative bound is the unit roundoff.
    if (rtol && *rtol < 0) rtol = DBL_EPSILON / 2;
    const array counts = significant(a, s, rtol), along = matrix_product(call, adjoint(u), sides);
    const array x = matrix_product(call, adjoint(vh), where(counts(all, newaxis), divided(along, s(all, newaxis)), 0));
    const array residuals = sum(squared_magnitude(sides - matrix_product(call, u, along)), 0);
    result = {as_type(b.ndim() == 1 ? x(all, 0) : x, type), as_type(residuals, real_type), astype(sum(counts), int32),
              as_type(s, real_type)};
  }
  if (a.shape(0) <= a.shape(1) || result.rank.item<std::int64_t>() < a.shape(1))
    result.residuals = zeros(0, result.s.dtype(), a.device());
  return result;
}

array matrix_power(const array& a, std::int64_t exponent) {
  constexpr const char* call = "linalg::matrix_power";
  require_square(call, a);
  if (exponent == 0) return copy(identity_like(a));
  array square = exponent < 0 ? inverse(call, a) : copy(a);
  std::optional<array> product;
  const auto bits = static_cast<std::uint64_t>(exponent);
  for (std::uint64_t left = exponent < 0 ? -bits : bits; left > 0; left /= 2) {
    if (left % 2 != 0) product = product ? matrix_product(call, *product, square) : square;
    if (left > 1) square = matrix_product(call, square, square);
  }
  return *product;
}

array multi_dot(std::vector<array> factors) {
  constexpr const char* call = "linalg::multi_dot";
  if (factors.size() < 2) fail<value_error>(call, "it takes at least two arrays, not {}", factors.size());
  const bool from_row = factors.front().ndim() == 1, to_column = factors.back().ndim() == 1;
  if (from_row) factors.front() = factors.front()(newaxis);
  if (to_column) factors.back() = factors.back()(all, newaxis);
  for (const array& each : factors)
    if (each.ndim() != 2)
      fail<linalg_error>(call, "an array of shape {} is not two-dimensional", to_string(each.shape()));
  array product = chain{factors}.product(0, factors.size() - 1);
  if (to_column) product = product(ellipsis, 0);
  return from_row ? product[0] : product;
}

array tensorsolve(const array& a, const array& b, const std::vector<int>& moved) {
  constexpr const char* call = "linalg::tensorsolve";
  const array arranged = moved_last(a, distinct_axes(call, moved, a));
  extents unknowns = extents_of(arranged);
  unknowns.erase(unknowns.begin(), unknowns.begin() + std::min(arranged.ndim(), b.ndim()));
  if (product_of(unknowns) != b.size() || arranged.size() != b.size() * b.size())
    fail<linalg_error>(call, "shapes {} and {} do not have as many unknowns as equations", to_string(arranged.shape()),
                       to_string(b.shape()));
  return reshape(solution(call, reshape(arranged, {b.size(), b.size()}), ravel(b)), unknowns);
}

array tensorinv(const array& a, int count) {
  constexpr const char* call = "linalg::tensorinv";
  if (count < 1 || count > a.ndim())
    fail<value_error>(call, "shape {} cannot be split after {} axes", to_string(a.shape()), count);
  extents turned = extents_of(a);
  const std::span both{turned};
  const array matrix = reshape(a, {product_of(both.first(count)), product_of(both.subspan(count))});
  std::ranges::rotate(turned, turned.begin() + count);
  return reshape(inverse(call, matrix), turned);
}

}  // namespace lockstep::linalg
