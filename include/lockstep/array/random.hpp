// Random arrays from Philox4x32-10. An element depends only on the seed, on how many draws came before, and on its
// position in C order, so it is the same on every device. The names are NumPy's; the numbers are not.
// See docs/random.md.
#pragma once

#include <lockstep/array/handle.hpp>

#include <memory>
#include <span>

namespace lockstep {

namespace detail {
struct generator_state;
}

namespace random {

/// A number, a list of numbers, or an array. One that is out of range throws `value_error`: at the call if the host has
/// it, and otherwise whenever the result is read.
class parameter {
public:
  /// Stands for one that is left out.
  parameter() = default;
  parameter(scalar number) : state_{.number = number} {}
  template <element T>
  parameter(T number) : parameter(scalar{number}) {}
  parameter(array values) : state_{.values = std::move(values)} {}
  parameter(const std::vector<double>& values);
  parameter(std::initializer_list<double> values) : parameter(std::vector<double>(values)) {}

  /// Checked at the call, which waits for them, and then copied to the draw's device. Make them on `reference`.
  [[nodiscard]] static parameter from_host(array values);

private:
  friend struct detail::access;

  struct {
    std::optional<scalar> number{};
    array values{};
    bool on_host = false;
  } state_;
};

/// A handle: its copies share one stream. Each call is one draw, whatever its size; a call that throws is none.
///
/// Parameters broadcast to `extents`. Without extents, the result has the shape of the parameters, or inside
/// `while_loop` that of the loop. A real dtype is float32 or float64, and an integer dtype is any.
class generator {
public:
  using in = const parameter&;

  /// Uniform in [0, 1).
  [[nodiscard]] array random(const shape& extents = {}, dtype type = float64) const;
  /// `low + (high - low) * random()`, but `low` where that would round to `high`.
  [[nodiscard]] array uniform(in low, in high, const shape& extents = {}, dtype type = float64) const;
  /// Each from `low` up to `high` is equally likely; `high` itself only with `endpoint`. The dtype may be bool.
  [[nodiscard]] array integers(in low, in high, const shape& extents = {}, dtype type = int64,
                               bool endpoint = false) const;
  /// Of uint8.
  [[nodiscard]] array bytes(detail::whole_number length) const;

  [[nodiscard]] array standard_normal(const shape& extents = {}, dtype type = float64) const;
  [[nodiscard]] array standard_exponential(const shape& extents = {}, dtype type = float64) const;
  [[nodiscard]] array standard_cauchy(const shape& extents = {}, dtype type = float64) const;
  [[nodiscard]] array standard_gamma(in k, const shape& extents = {}, dtype type = float64) const;
  [[nodiscard]] array standard_t(in df, const shape& extents = {}, dtype type = float64) const;
  /// `loc + scale * standard_normal()`.
  [[nodiscard]] array normal(in loc, in scale, const shape& extents = {}, dtype type = float64) const;
  [[nodiscard]] array exponential(in scale, const shape& extents = {}, dtype type = float64) const;
  /// `k` is what NumPy calls its shape.
  [[nodiscard]] array gamma(in k, in scale, const shape& extents = {}, dtype type = float64) const;
  [[nodiscard]] array beta(in a, in b, const shape& extents = {}, dtype type = float64) const;
  [[nodiscard]] array chisquare(in df, const shape& extents = {}, dtype type = float64) const;
  [[nodiscard]] array f(in dfnum, in dfden, const shape& extents = {}, dtype type = float64) const;
  [[nodiscard]] array noncentral_chisquare(in df, in nonc, const shape& extents = {}, dtype type = float64) const;
  [[nodiscard]] array noncentral_f(in dfnum, in dfden, in nonc, const shape& extents = {}, dtype type = float64) const;
  [[nodiscard]] array gumbel(in loc, in scale, const shape& extents = {}, dtype type = float64) const;
  [[nodiscard]] array laplace(in loc, in scale, const shape& extents = {}, dtype type = float64) const;
  [[nodiscard]] array logistic(in loc, in scale, const shape& extents = {}, dtype type = float64) const;
  [[nodiscard]] array lognormal(in mean, in sigma, const shape& extents = {}, dtype type = float64) const;
  /// Pareto's second kind, or Lomax's, which starts at 0.
  [[nodiscard]] array pareto(in a, const shape& extents = {}, dtype type = float64) const;
  [[nodiscard]] array power(in a, const shape& extents = {}, dtype type = float64) const;
  [[nodiscard]] array rayleigh(in scale, const shape& extents = {}, dtype type = float64) const;
  [[nodiscard]] array triangular(in left, in mode, in right, const shape& extents = {}, dtype type = float64) const;
  /// In [-pi, pi].
  [[nodiscard]] array vonmises(in mu, in kappa, const shape& extents = {}, dtype type = float64) const;
  [[nodiscard]] array wald(in mean, in scale, const shape& extents = {}, dtype type = float64) const;
  [[nodiscard]] array weibull(in a, const shape& extents = {}, dtype type = float64) const;

  // A count that does not fit the dtype saturates.
  [[nodiscard]] array poisson(in lam, const shape& extents = {}, dtype type = int64) const;
  [[nodiscard]] array binomial(in n, in p, const shape& extents = {}, dtype type = int64) const;
  [[nodiscard]] array negative_binomial(in n, in p, const shape& extents = {}, dtype type = int64) const;
  [[nodiscard]] array geometric(in p, const shape& extents = {}, dtype type = int64) const;
  [[nodiscard]] array hypergeometric(in ngood, in nbad, in nsample, const shape& extents = {},
                                     dtype type = int64) const;
  [[nodiscard]] array logseries(in p, const shape& extents = {}, dtype type = int64) const;
  [[nodiscard]] array zipf(in a, const shape& extents = {}, dtype type = int64) const;

  // These draw vectors, along one more axis after `extents`.
  [[nodiscard]] array dirichlet(in alpha, const shape& extents = {}, dtype type = float64) const;
  /// The last of `pvals` is taken as what the others leave.
  [[nodiscard]] array multinomial(in n, in pvals, const shape& extents = {}, dtype type = int64) const;
  /// `cov` may be singular. Given a `tolerance`, it is checked to be symmetric and positive semidefinite.
  [[nodiscard]] array multivariate_normal(in mean, in cov, const shape& extents = {}, dtype type = float64,
                                          std::optional<double> tolerance = 1e-8) const;

  /// Numbers below `population`, with the probabilities `p` or equal ones.
  [[nodiscard]] array choice(detail::whole_number population, const shape& extents = {}, bool replace = true,
                             in p = {}) const;
  /// Slices of `a` along an axis, which `extents` replaces.
  [[nodiscard]] array choice(const array& a, const shape& extents = {}, bool replace = true, in p = {},
                             int axis = 0) const;
  /// The numbers below `count`, in random order.
  [[nodiscard]] array permutation(detail::whole_number count) const;
  /// A copy with the slices along an axis in random order.
  [[nodiscard]] array permutation(const array& a, int axis = 0) const;
  /// The same in place.
  void shuffle(const array& a, int axis = 0) const;
  /// A copy in which each line along the axis has a random order of its own. Without an axis, all elements mix.
  [[nodiscard]] array permuted(const array& a, std::optional<int> axis = {}) const;

  /// Generators with independent streams.
  [[nodiscard]] std::vector<generator> spawn(int count) const;

  /// A line of JSON that this release and every later one can go on from, on any device.
  [[nodiscard]] std::string state() const;
  void set_state(std::string_view saved) const;

private:
  friend struct detail::access;
  explicit generator(std::shared_ptr<detail::generator_state> state) : state_(std::move(state)) {}

  std::shared_ptr<detail::generator_state> state_;
};

/// Without a device, each draw is made on that of its parameters, or else on the default device of that moment.
[[nodiscard]] generator default_rng(std::uint64_t seed, std::optional<device> on = {});
/// Seeded by the operating system.
[[nodiscard]] generator default_rng();
/// One seed that depends on all of these numbers and their order, such as those of a run and of a process.
[[nodiscard]] std::uint64_t mix_seeds(std::span<const std::uint64_t> numbers);

// NumPy's old interface, on one generator for the whole process. The operating system seeds it at first.

[[nodiscard]] const generator& global_generator();
void seed(std::uint64_t value);
[[nodiscard]] array rand(const shape& extents = {}, dtype type = float64);
[[nodiscard]] array randn(const shape& extents = {}, dtype type = float64);
[[nodiscard]] array randint(const parameter& low, const parameter& high, const shape& extents = {}, dtype type = int64);
[[nodiscard]] array uniform(const parameter& low, const parameter& high, const shape& extents = {},
                            dtype type = float64);
[[nodiscard]] array normal(const parameter& loc, const parameter& scale, const shape& extents = {},
                           dtype type = float64);

}  // namespace random
}  // namespace lockstep
