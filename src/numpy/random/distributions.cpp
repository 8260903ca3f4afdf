// The distributions of one number.
#include <lockstep/array/creation.hpp>
#include <lockstep/array/elementwise.hpp>

#include "numpy/random/samplers.hpp"
#include "trace/checks.hpp"

#include <numbers>

namespace lockstep::random {
namespace {

using std::numbers::pi;

/// Ten deviations short of the end of int64.
constexpr domain poisson_means{0, 9.223372006484771e18, "lie in [0, 9.2e18]"};
constexpr domain successes{domain::least, 1, "lie in (0, 1]"};
constexpr domain populations{0, 0x1p52, "lie in [0, 2^52]"};
constexpr domain concentrations{0, scales.high, "be neither negative nor NaN"};

quantity exponential_number(draw& from, dtype type = float64) { return -log(from.open_uniform(type)); }

/// Half of a noncentral chi-square number is a gamma number with a Poisson number added to its shape.
gamma_number half_noncentral(draw& from, const quantity& df, const quantity& nonc) {
  return sample_gamma(from, df / 2 + sample_poisson(from, nonc / 2));
}

quantity f_ratio(const gamma_number& above, const quantity& dfnum, const gamma_number& below, const quantity& dfden) {
  return above.body / dfnum / (below.body / dfden) * exp(above.log_factor - below.log_factor);
}

}  // namespace

array generator::random(const shape& extents, dtype type) const {
  draw from{"random::generator::random", *this, extents};
  return from.uniform(from.float_type(type));
}

array generator::uniform(in low, in high, const shape& extents, dtype type) const {
  draw from{"random::generator::uniform", *this, extents, {&low, &high}};
  const quantity start = from.take(low, from.float_type(type)), stop = from.take(high, type);
  const quantity first = from.inspect(low, type), last = from.inspect(high, type);
  const quantity is_finite = abs(last - first) <= (type == float32 ? std::numeric_limits<float>::max() : domain::most);
  if (is_finite.is(false))
    arrays::fail<overflow_error>(from.call(),
                                 "the range from {} to {} is not finite in {}; draw a smaller one and scale it",
                                 first.number(), last.number(), to_string(type));
  from.require(is_finite, "high - low must be finite", {first, last});
  const quantity value = start + (stop - start) * from.uniform(type);
  return from.floats(where(value == stop, start, value), type);
}

array generator::standard_normal(const shape& extents, dtype type) const {
  draw from{"random::generator::standard_normal", *this, extents};
  return from.normal(from.float_type(type)).values();
}

array generator::normal(in loc, in scale, const shape& extents, dtype type) const {
  draw from{"random::generator::normal", *this, extents, {&loc, &scale}};
  const quantity centre = from.take(loc, from.float_type(type)), width = from.take(scale, "scale", scales, type);
  return from.floats(centre + width * from.normal(type), type);
}

array generator::standard_exponential(const shape& extents, dtype type) const {
  draw from{"random::generator::standard_exponential", *this, extents};
  return exponential_number(from, from.float_type(type)).values();
}

array generator::exponential(in scale, const shape& extents, dtype type) const {
  draw from{"random::generator::exponential", *this, extents, {&scale}};
  const quantity width = from.take(scale, "scale", scales, from.float_type(type));
  return from.floats(width * exponential_number(from, type), type);
}

array generator::standard_cauchy(const shape& extents, dtype type) const {
  draw from{"random::generator::standard_cauchy", *this, extents};
  return from.floats(tan(pi * (from.open_uniform() - 0.5)), type);
}

array generator::standard_gamma(in k, const shape& extents, dtype type) const {
  draw from{"random::generator::standard_gamma", *this, extents, {&k}};
  return from.floats(sample_gamma(from, from.take(k, "shape", non_negative)).value(), type);
}

array generator::gamma(in k, in scale, const shape& extents, dtype type) const {
  draw from{"random::generator::gamma", *this, extents, {&k, &scale}};
  const quantity form = from.take(k, "shape", non_negative), width = from.take(scale, "scale", scales);
  return from.floats(width * sample_gamma(from, form).value(), type);
}

array generator::standard_t(in df, const shape& extents, dtype type) const {
  draw from{"random::generator::standard_t", *this, extents, {&df}};
  const quantity half = minimum(from.take(df, "df", {domain::least, scales.high, "be positive"}), domain::most) / 2;
  const gamma_number spread = sample_gamma(from, half);
  return from.floats(from.normal() * sqrt(half / spread.body) * exp(-0.5 * spread.log_factor), type);
}

array generator::beta(in a, in b, const shape& extents, dtype type) const {
  draw from{"random::generator::beta", *this, extents, {&a, &b}};
  const gamma_number x = sample_gamma(from, from.take(a, "a", positive));
  const gamma_number y = sample_gamma(from, from.take(b, "b", positive));
  const quantity larger = maximum(x.log_factor, y.log_factor);
  const quantity own = x.body * exp(x.log_factor - larger), other = y.body * exp(y.log_factor - larger);
  // The smaller share is the accurate one.
  const quantity share = minimum(own, other) / (own + other);
  return from.floats(where(own < other, share, 1 - share), type);
}

array generator::chisquare(in df, const shape& extents, dtype type) const {
  draw from{"random::generator::chisquare", *this, extents, {&df}};
  return from.floats(2 * sample_gamma(from, from.take(df, "df", positive) / 2).value(), type);
}

array generator::f(in dfnum, in dfden, const shape& extents, dtype type) const {
  draw from{"random::generator::f", *this, extents, {&dfnum, &dfden}};
  const quantity m = from.take(dfnum, "dfnum", positive), n = from.take(dfden, "dfden", positive);
  const gamma_number above = sample_gamma(from, m / 2), below = sample_gamma(from, n / 2);
  return from.floats(f_ratio(above, m, below, n), type);
}

array generator::noncentral_chisquare(in df, in nonc, const shape& extents, dtype type) const {
  draw from{"random::generator::noncentral_chisquare", *this, extents, {&df, &nonc}};
  const quantity m = from.take(df, "df", positive), shift = from.take(nonc, "nonc", non_negative);
  return from.floats(2 * half_noncentral(from, m, shift).value(), type);
}

array generator::noncentral_f(in dfnum, in dfden, in nonc, const shape& extents, dtype type) const {
  draw from{"random::generator::noncentral_f", *this, extents, {&dfnum, &dfden, &nonc}};
  const quantity m = from.take(dfnum, "dfnum", positive), n = from.take(dfden, "dfden", positive);
  const gamma_number above = half_noncentral(from, m, from.take(nonc, "nonc", non_negative));
  return from.floats(f_ratio(above, m, sample_gamma(from, n / 2), n), type);
}

array generator::gumbel(in loc, in scale, const shape& extents, dtype type) const {
  draw from{"random::generator::gumbel", *this, extents, {&loc, &scale}};
  const quantity centre = from.take(loc), width = from.take(scale, "scale", scales);
  return from.floats(centre - width * log(exponential_number(from)), type);
}

array generator::laplace(in loc, in scale, const shape& extents, dtype type) const {
  draw from{"random::generator::laplace", *this, extents, {&loc, &scale}};
  const quantity centre = from.take(loc), width = from.take(scale, "scale", scales);
  const quantity u = from.open_uniform(), tail = log(2 * minimum(u, 1 - u));
  return from.floats(centre + width * where(u < 0.5, tail, -tail), type);
}

array generator::logistic(in loc, in scale, const shape& extents, dtype type) const {
  draw from{"random::generator::logistic", *this, extents, {&loc, &scale}};
  const quantity centre = from.take(loc), width = from.take(scale, "scale", scales), u = from.open_uniform();
  return from.floats(centre + width * log(u / (1 - u)), type);
}

array generator::lognormal(in mean, in sigma, const shape& extents, dtype type) const {
  draw from{"random::generator::lognormal", *this, extents, {&mean, &sigma}};
  const quantity centre = from.take(mean), width = from.take(sigma, "sigma", scales);
  return from.floats(exp(centre + width * from.normal()), type);
}

array generator::pareto(in a, const shape& extents, dtype type) const {
  draw from{"random::generator::pareto", *this, extents, {&a}};
  const quantity index = from.take(a, "a", positive);
  return from.floats(expm1(exponential_number(from) / index), type);
}

array generator::power(in a, const shape& extents, dtype type) const {
  draw from{"random::generator::power", *this, extents, {&a}};
  const quantity index = from.take(a, "a", positive);
  return from.floats(exp(log(from.open_uniform()) / index), type);
}

array generator::rayleigh(in scale, const shape& extents, dtype type) const {
  draw from{"random::generator::rayleigh", *this, extents, {&scale}};
  const quantity width = from.take(scale, "scale", scales);
  return from.floats(width * sqrt(2 * exponential_number(from)), type);
}

array generator::triangular(in left, in mode, in right, const shape& extents, dtype type) const {
  draw from{"random::generator::triangular", *this, extents, {&left, &mode, &right}};
  const quantity a = from.inspect(left), b = from.inspect(mode), c = from.inspect(right);
  from.require((a <= b) & (b <= c) & (a < c), "left, mode and right must be in this order, with left below right",
               {a, b, c});
  const quantity low = from.take(left), high = from.take(right), width = high - low;
  const quantity rising = (from.take(mode) - low) / width, u = from.uniform();
  const quantity value = where(u < rising, low + width * sqrt(u * rising), high - width * sqrt((1 - u) * (1 - rising)));
  return from.floats(minimum(maximum(value, low), high), type);
}

array generator::vonmises(in mu, in kappa, const shape& extents, dtype type) const {
  draw from{"random::generator::vonmises", *this, extents, {&mu, &kappa}};
  const quantity centre = from.take(mu),
                 angle = centre + sample_von_mises(from, from.take(kappa, "kappa", concentrations));
  return from.floats(minimum(maximum(angle - 2 * pi * rint(angle / (2 * pi)), -pi), pi), type);
}

// Michael, Schucany and Haas (1976). The two roots are mean / ratio and mean * ratio.
array generator::wald(in mean, in scale, const shape& extents, dtype type) const {
  draw from{"random::generator::wald", *this, extents, {&mean, &scale}};
  const quantity mu = from.take(mean, "mean", positive), lambda = from.take(scale, "scale", positive);
  const quantity z = from.normal(), u = from.uniform(), y = z * z * (mu / lambda / 2);
  const quantity ratio = 1 + y + sqrt(y) * sqrt(y + 2);
  return from.floats(where(u * (1 + ratio) > ratio, mu * ratio, mu / ratio), type);
}

array generator::weibull(in a, const shape& extents, dtype type) const {
  draw from{"random::generator::weibull", *this, extents, {&a}};
  const quantity index = from.take(a, "a", non_negative);
  return from.floats(where(index == 0, 0, exp(log(exponential_number(from)) / index)), type);
}

array generator::poisson(in lam, const shape& extents, dtype type) const {
  draw from{"random::generator::poisson", *this, extents, {&lam}};
  return from.counts(sample_poisson(from, from.take(lam, "lam", poisson_means)), type);
}

array generator::binomial(in n, in p, const shape& extents, dtype type) const {
  draw from{"random::generator::binomial", *this, extents, {&n, &p}};
  const quantity count = floor(from.take(n, "n", trials)), chance = from.take(p, "p", probabilities);
  const quantity rarer = sample_binomial(from, count, minimum(chance, 1 - chance));
  if (type != int64 && type != uint64) return from.counts(where(chance > 0.5, count - rarer, rarer), type);
  const array found = from.spread(rarer, int64);
  return from.counts(where(chance > 0.5, exact_count(from, n) - found, found), type);
}

array generator::negative_binomial(in n, in p, const shape& extents, dtype type) const {
  draw from{"random::generator::negative_binomial", *this, extents, {&n, &p}};
  const quantity count = from.take(n, "n", positive), chance = from.take(p, "p", successes);
  const quantity a = from.inspect(n), b = from.inspect(p);
  from.require((1 - b) / b * (a + 10 * sqrt(a)) <= poisson_means.high, "n and p must give counts that fit int64",
               {a, b});
  return from.counts(sample_poisson(from, sample_gamma(from, count).value() * ((1 - chance) / chance)), type);
}

array generator::geometric(in p, const shape& extents, dtype type) const {
  draw from{"random::generator::geometric", *this, extents, {&p}};
  const quantity rate = -log1p(-from.take(p, "p", successes));
  return from.counts(1 + floor(exponential_number(from) / rate), type);
}

array generator::hypergeometric(in ngood, in nbad, in nsample, const shape& extents, dtype type) const {
  draw from{"random::generator::hypergeometric", *this, extents, {&ngood, &nbad, &nsample}};
  const quantity good = floor(from.take(ngood, "ngood", populations)),
                 bad = floor(from.take(nbad, "nbad", populations));
  const quantity taken = floor(from.take(nsample, "nsample", trials));
  const quantity wanted = floor(from.inspect(nsample)), total = floor(from.inspect(ngood)) + floor(from.inspect(nbad));
  from.require(wanted <= total, "nsample must not exceed ngood + nbad", {wanted, total});
  return from.counts(sample_hypergeometric(from, good, bad, taken), type);
}

// Kemp (1981): a geometric number whose chance of success is (1 - p)^u.
array generator::logseries(in p, const shape& extents, dtype type) const {
  draw from{"random::generator::logseries", *this, extents, {&p}};
  const quantity log_rest = log1p(-from.take(p, "p", {0, 1 - 0x1p-53, "lie in [0, 1)"}));
  const quantity rate = -log1p(-exp(log_rest * from.open_uniform()));
  return from.counts(1 + floor(exponential_number(from) / rate), type);
}

array generator::zipf(in a, const shape& extents, dtype type) const {
  draw from{"random::generator::zipf", *this, extents, {&a}};
  return from.counts(sample_zipf(from, from.take(a, "a", {1 + 0x1p-52, scales.high, "be above 1"})), type);
}

}  // namespace lockstep::random
