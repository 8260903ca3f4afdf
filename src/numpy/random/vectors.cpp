// The distributions of vectors. None calls a library, so their bits too are the same on every device.
#include <lockstep/array/indexing.hpp>
#include <lockstep/array/joining.hpp>
#include <lockstep/array/reductions.hpp>

#include "numpy/random/samplers.hpp"
#include "numpy/shapes/tools.hpp"

#include <algorithm>
#include <bit>

namespace lockstep::random {
namespace {

using namespace arrays;

shape followed_by(const shape& extents, std::int64_t last) {
  std::vector<std::int64_t> longer(extents.begin(), extents.end());
  longer.push_back(last);
  return longer;
}

/// Widens the draw's extents by the leading axes of a parameter that holds vectors, and returns their length.
std::int64_t take_vectors(draw& from, const parameter& vectors, const char* name, const shape& size) {
  const shape given = shape_of(vectors);
  if (given.empty() || given[given.size() - 1] == 0)
    fail<value_error>(from.call(), "{} has shape {}, but must be a vector with elements", name, to_string(given));
  const shape batch = joint_shape(from.call(), from.extents(), std::vector(given.begin(), given.end() - 1));
  if (!size.empty() && batch != size)
    fail<value_error>(from.call(),
                      "the vectors of {}, of shape {}, do not broadcast to the size {}; leave the size out", name,
                      to_string(given), to_string(size));
  from.set_extents(batch);
  from.require_own_rows();
  return given[given.size() - 1];
}

array evens(const array& a) { return a(ellipsis, slice{0, end, 2}); }
array odds(const array& a) { return a(ellipsis, slice{1, end, 2}); }

double rounding_of(const parameter& given) { return parts_of(given).values.dtype() == float32 ? 0x1p-23 : 0x1p-52; }

/// Rows whose outer products sum to `cov`, by Cholesky's method with pivots, and what is left of the correlations.
std::pair<array, array> factor(const array& cov) {
  const array deviations = where(diagonal(cov) > 0, sqrt(diagonal(cov)), 1);
  const double negligible = 0x1p-51 * static_cast<double>(cov.shape(0));
  array rest = cov / (deviations(all, newaxis) * deviations);
  std::vector<array> rows;
  while (std::ssize(rows) < cov.shape(0)) {
    const array pivot = max(diagonal(rest)), root = sqrt(pivot);
    // Only rounding errors exceed the root, and unchecked they would grow.
    const array row =
        where(pivot > negligible, clip(take(rest, argmax(diagonal(rest)), 0, index_mode::clip) / root, -root, root), 0);
    rest = rest - row(all, newaxis) * row;
    rows.push_back(row);
  }
  return {stack(rows) * deviations, max(abs(rest))};
}

}  // namespace

array generator::dirichlet(in alpha, const shape& extents, dtype type) const {
  draw from{"random::generator::dirichlet", *this, extents, {}, {&alpha}};
  const std::int64_t length = take_vectors(from, alpha, "alpha", extents);
  from.set_extents(followed_by(from.extents(), length));
  const gamma_number parts = sample_gamma(from, from.take(alpha, "alpha", non_negative));
  from.require(max(from.inspect(alpha).values(), -1) > 0, "alpha must have an element above 0");
  const array log_factor = parts.log_factor.values();
  const array weights = parts.body.values() * exp(log_factor - max(log_factor, -1, keepdims));
  return from.floats(weights / sum(weights, -1, keepdims), type);
}

// The trials are dealt out down a binary tree, with one binomial draw for all the nodes of a level.
array generator::multinomial(in n, in pvals, const shape& extents, dtype type) const {
  draw from{"random::generator::multinomial", *this, extents, {&n}, {&pvals}};
  const std::int64_t length = take_vectors(from, pvals, "pvals", extents);
  const shape batch = from.extents();
  static_cast<void>(from.take(n, "n", trials));
  const array chances = from.take(pvals, "pvals", probabilities).values(), given = chances(ellipsis, slice{0, -1});
  const quantity total = sum(from.inspect(pvals).values()(ellipsis, slice{0, -1}), -1);
  from.require(total <= 1 + std::max(1e-12, 8 * rounding_of(pvals)), "all but the last of pvals must sum to at most 1",
               {total});

  const auto unused = static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(length))) - length;
  std::vector levels{concatenate({given, maximum(1 - sum(given, -1, keepdims), 0),
                                  zeros(with_extent(chances, chances.ndim() - 1, unused), float64, from.on())},
                                 -1)};
  while (levels.back().shape(-1) > 1) levels.push_back(evens(levels.back()) + odds(levels.back()));
  array counts = broadcast_to(exact_count(from, n), batch)(ellipsis, newaxis);
  levels.pop_back();  // the root has all the trials
  for (; !levels.empty(); levels.pop_back()) {
    const array left = evens(levels.back()), right = odds(levels.back());
    from.set_extents(counts.shape());
    const array share = where(left + right > 0, minimum(left, right) / (left + right), 0);
    const array rarer = from.spread(sample_binomial(from, astype(counts, float64), share), int64);
    const array first = where(left <= right, rarer, counts - rarer);
    counts = reshape(stack({first, counts - first}, -1), followed_by(batch, levels.back().shape(-1)));
  }
  return from.counts(copy(counts(ellipsis, slice{0, length})), type);
}

array generator::multivariate_normal(in mean, in cov, const shape& extents, dtype type,
                                     std::optional<double> tolerance) const {
  constexpr std::int64_t largest_on_host = 64;
  draw from{"random::generator::multivariate_normal", *this, extents, {}, {&mean, &cov}};
  const std::int64_t length = take_vectors(from, mean, "mean", extents);
  if (shape_of(cov) != shape{length, length})
    fail<value_error>(from.call(), "cov has shape {}, but must be square, with a row for each of the {} means",
                      to_string(shape_of(cov)), length);
  from.set_extents(followed_by(from.extents(), length));
  const auto [rows, rest] = factor((length <= largest_on_host ? from.inspect(cov) : from.take(cov)).values());
  if (tolerance)
    from.require(rest <= std::max(*tolerance, 16 * rounding_of(cov) * static_cast<double>(length)),
                 "cov must be symmetric and positive semidefinite");
  const array terms = from.normal().values()(ellipsis, newaxis) * from.placed(rows);
  return from.floats(from.take(mean) + sum(terms, -2), type);
}

}  // namespace lockstep::random
