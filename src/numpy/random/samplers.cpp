#include "numpy/random/samplers.hpp"

#include <lockstep/array/creation.hpp>
#include <lockstep/array/loops.hpp>

#include "numpy/loops/slices.hpp"

#include <numbers>

namespace lockstep::random {
namespace {

using std::numbers::pi;
using function = std::function<quantity(const quantity&)>;

/// Below this mean a count is found by inversion; from it on, transformed rejection holds.
constexpr double large_mean = 10;

/// What Stirling's formula lacks of log(gamma(z)), for a whole z from 1.
quantity stirling_rest(const quantity& z) {
  const quantity inverse = 1 / z, square = inverse * inverse;
  quantity series = 0;
  for (const double each : {-691.0 / 360360, 1.0 / 1188, -1.0 / 1680, 1.0 / 1260, -1.0 / 360, 1.0 / 12})
    series = series * square + each;
  quantity rest = series * inverse;
  double whole = 0;  // up to 4, the series is too coarse
  for (const double exact : {0.08106146679532726, 0.04134069595540930, 0.02767792568499834, 0.02079067210376509})
    rest = where(z == ++whole, exact, rest);
  return rest;
}

/// The logarithm of a Poisson probability, with the large terms cancelled by hand. Binomial and hypergeometric
/// probabilities are proportional to products of these.
quantity log_poisson(const quantity& k, const quantity& mean) {
  const quantity z = k + 1, excess = z - mean;
  return excess - k * log1p(excess / mean) - 0.5 * log(2 * pi * z) - stirling_rest(z);
}

/// Walks up from 0, whose probability is `first`. `ratio(k)` is the probability of k over that of k - 1.
quantity by_inversion(draw& from, const quantity& wanted, const quantity& first, const function& ratio) {
  const quantity u = from.uniform();
  if (wanted.is(false)) return 0;
  // Rounding can leave a little of u past the whole tail.
  const auto goes_on = [](const array&, const array& rest, const array& mass) {
    return (rest >= mass) & (mass > 0x1p-60);
  };
  const auto step = [&](const array& k, const array& rest, const array& mass) {
    const array next = k + 1;
    return std::tuple{next, rest - mass, (mass * ratio(next)).values()};
  };
  const arrays::brief_loops brief;
  return std::get<0>(while_loop(goes_on, step, std::tuple{0.0, u.values(), from.spread(where(wanted, first, 0))}));
}

/// The hat of Hörmann's transformed rejection (1993), and the logarithm of what must lie under it.
struct hat {
  quantity a, b, centre, height;
  function log_target;
};

// His squeezes are left out: where lanes run together, they would save nothing.
quantity by_transformed_rejection(draw& from, const quantity& wanted, const hat& over, const quantity& most) {
  return from.first_accepted(wanted, [&]() -> draw::candidate {
    const quantity u = from.open_uniform() - 0.5, v = from.open_uniform(), edge = 0.5 - abs(u);
    const quantity k = floor((2 * over.a / edge + over.b) * u + over.centre);
    const quantity level = log(v * over.height / (over.a / (edge * edge) + over.b));
    return {k, (k >= 0) & (k <= most) & (level <= over.log_target(k))};
  });
}

}  // namespace

// Marsaglia and Tsang (2000). A shape below 1 is raised by 1, and the result scaled by u^(1/k).
gamma_number sample_gamma(draw& from, const quantity& k) {
  const quantity d = where(k < 1, k + 1, k) - 1.0 / 3, c = 1 / (3 * sqrt(d));
  const quantity body = from.first_accepted(1, [&]() -> draw::candidate {
    const quantity x = from.normal(), u = from.open_uniform(), t = c * x, root = 1 + t;
    const quantity bound = 0.5 * x * x + d * (3 * (log1p(t) - t) - t * t * (3 + t));  // NaN if the root is negative
    return {d * (root * root * root), log(u) < bound};
  });
  const quantity log_factor = log(from.open_uniform()) / maximum(k, 1e-300);
  return {where(k == 0, 0, body), where(k < 1, where(k == 0, -domain::most, log_factor), 0)};
}

quantity sample_poisson(draw& from, const quantity& mean) {
  const quantity is_large = mean >= large_mean;
  const quantity small = by_inversion(from, !is_large, exp(-mean), [&](const quantity& k) { return mean / k; });
  const quantity b = 0.931 + 2.53 * sqrt(mean);
  const hat over{-0.059 + 0.02483 * b, b, mean + 0.43, 1.1239 + 1.1328 / (b - 3.4),
                 [&](const quantity& k) { return log_poisson(k, mean); }};
  return where(is_large, by_transformed_rejection(from, is_large, over, domain::most), small);
}

quantity sample_binomial(draw& from, const quantity& n, const quantity& p) {
  const quantity mean = n * p, q = 1 - p, odds = p / q, is_large = mean >= large_mean;
  const quantity small =
      by_inversion(from, !is_large, exp(n * log1p(-p)), [&](const quantity& k) { return (n - k + 1) * odds / k; });
  const auto log_mass = [&](const quantity& k) { return log_poisson(k, mean) + log_poisson(n - k, n * q); };
  const quantity deviation = sqrt(mean * q), b = 1.15 + 2.53 * deviation, at_mode = log_mass(floor((n + 1) * p));
  const hat over{-0.0873 + 0.0248 * b + 0.01 * p, b, mean + 0.5, (2.83 + 5.1 / b) * deviation,
                 [&](const quantity& k) { return log_mass(k) - at_mode; }};
  return where(is_large, by_transformed_rejection(from, is_large, over, n), minimum(small, n));
}

// Stadlober's ratio of uniforms (1990), for the cell of the 2 x 2 table whose row and column are the smaller ones.
quantity sample_hypergeometric(draw& from, const quantity& good, const quantity& bad, const quantity& taken) {
  const quantity total = good + bad, row = minimum(good, bad), column = minimum(taken, total - taken);
  const quantity share = column / total, other = 1 - share, mean = row * share, most = minimum(row, column);
  const auto log_mass = [&](const quantity& k) {
    return log_poisson(k, mean) + log_poisson(row - k, row * other) + log_poisson(column - k, (total - row) * share) +
           log_poisson(total - row - column + k, (total - row) * other);
  };
  const quantity at_mode = log_mass(floor((row + 1) * (column + 1) / (total + 2)));
  const quantity variance = mean * other * (total - row) / (total - 1);
  const quantity width =
      1.7155277699214135 * sqrt(variance + 0.5) + 0.8989161620588988;  // 2 sqrt(2/e), 3 - 2 sqrt(3/e)
  const quantity cell = from.first_accepted(most > 0, [&]() -> draw::candidate {
    const quantity u = from.open_uniform(), v = from.open_uniform();
    const quantity k = floor(mean + 0.5 + width * (v - 0.5) / u);
    return {k, (k >= 0) & (k <= most) & (2 * log(u) <= log_mass(k) - at_mode)};
  });
  const quantity good_in_column = where(good <= bad, cell, column - cell);
  return where(column == taken, good_in_column, good - good_in_column);
}

// Best and Fisher (1979), in terms of the tangent of half the angle, which stays accurate for a narrow peak.
quantity sample_von_mises(draw& from, const quantity& kappa) {
  const quantity twice = 2 * minimum(kappa, 1e300), least = 0.5 + 0.5 / (hypot(twice, 1) + twice);
  const quantity narrowing = sqrt(least / (least + twice));
  const quantity tangent = from.first_accepted(1, [&]() -> draw::candidate {
    const quantity u = from.open_uniform(), v = from.open_uniform(), t = narrowing * tan(pi * (u - 0.5));
    const quantity y = least + twice * (t * t) / (1 + t * t);
    return {t, v <= y * exp(1 - y)};
  });
  return 2 * atan(tangent);
}

// Devroye's rejection from a Pareto tail (1986), which is cut off where int64 ends.
quantity sample_zipf(draw& from, const quantity& a) {
  using std::numbers::ln2;
  const quantity power = minimum(a - 1, 1e300), inside = -expm1(-63 * ln2 * power), at_one = -expm1(-ln2 * power);
  return from.first_accepted(1, [&]() -> draw::candidate {
    const quantity u = from.uniform(), v = from.uniform(), k = floor(exp(-log1p(-u * inside) / power));
    return {k, v * k * -expm1(-power * log1p(1 / k)) <= at_one};
  });
}

array exact_count(const draw& from, const parameter& n) {
  if (is_array(n)) return from.placed(astype(parts_of(n).values, int64));
  return full({}, *parts_of(n).number, int64, from.on());
}

}  // namespace lockstep::random
