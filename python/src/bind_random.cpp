// The generator behind lockstep.random, which gives its methods NumPy's keywords.
#include <lockstep/array/random.hpp>
#include <lockstep/error.hpp>

#include "binding.hpp"

namespace lockstep::python {
namespace {

using random::generator;
using random::parameter;

parameter to_parameter(nb::handle given) {
  if (is_array(given)) return to_array(given);
  if (PyFloat_Check(given.ptr()) || PyLong_Check(given.ptr()) || !nb::hasattr(given, "__len__"))
    return to_scalar(given);
  return parameter::from_host(to_array(given, {}, device{"reference"}));
}

/// Python's integers go past 64 bits. Of those only 2^64, the end of uint64's range, is a bound, and a double holds it.
parameter to_bound(nb::handle given) {
  if (!PyLong_Check(given.ptr()) || (given >= nb::int_(INT64_MIN) && given <= nb::int_(UINT64_MAX)))
    return to_parameter(given);
  if (given.equal(nb::float_(0x1p64))) return 0x1p64;
  throw value_error("ls::random::integers: " + nb::cast<std::string>(nb::str(given)) +
                    " is out of bounds for every integer type");
}

template <class>
using given = nb::handle;

/// A distribution with these parameters, which are followed by the size and the dtype.
template <class... In>
struct distribution {
  const char* name;
  array (generator::*method)(const In&..., const shape&, dtype) const;

  void add_to(nb::class_<generator>& type) const {
    type.def(name, [method = method](const generator& from, given<In>... in, std::optional<shape> size, dtype as) {
      return (from.*method)(to_parameter(in)..., size.value_or(shape{}), as);
    });
  }
};

#define LOCKSTEP_ROW(name) {#name, &generator::name}
constexpr distribution<> without_parameters[] = {LOCKSTEP_ROW(random), LOCKSTEP_ROW(standard_normal),
                                                 LOCKSTEP_ROW(standard_exponential), LOCKSTEP_ROW(standard_cauchy)};
constexpr distribution<parameter> with_one[] = {
    LOCKSTEP_ROW(standard_gamma), LOCKSTEP_ROW(standard_t), LOCKSTEP_ROW(exponential), LOCKSTEP_ROW(chisquare),
    LOCKSTEP_ROW(pareto),         LOCKSTEP_ROW(power),      LOCKSTEP_ROW(rayleigh),    LOCKSTEP_ROW(weibull),
    LOCKSTEP_ROW(poisson),        LOCKSTEP_ROW(geometric),  LOCKSTEP_ROW(logseries),   LOCKSTEP_ROW(zipf),
    LOCKSTEP_ROW(dirichlet)};
constexpr distribution<parameter, parameter> with_two[] = {LOCKSTEP_ROW(uniform),    LOCKSTEP_ROW(normal),
                                                           LOCKSTEP_ROW(gamma),      LOCKSTEP_ROW(beta),
                                                           LOCKSTEP_ROW(f),          LOCKSTEP_ROW(noncentral_chisquare),
                                                           LOCKSTEP_ROW(gumbel),     LOCKSTEP_ROW(laplace),
                                                           LOCKSTEP_ROW(logistic),   LOCKSTEP_ROW(lognormal),
                                                           LOCKSTEP_ROW(vonmises),   LOCKSTEP_ROW(wald),
                                                           LOCKSTEP_ROW(binomial),   LOCKSTEP_ROW(negative_binomial),
                                                           LOCKSTEP_ROW(multinomial)};
constexpr distribution<parameter, parameter, parameter> with_three[] = {
    LOCKSTEP_ROW(noncentral_f), LOCKSTEP_ROW(triangular), LOCKSTEP_ROW(hypergeometric)};
#undef LOCKSTEP_ROW

}  // namespace

LOCKSTEP_BINDINGS(m) {
  nb::class_<generator> type{m, "_RandomStream"};
  for (const auto& each : without_parameters) each.add_to(type);
  for (const auto& each : with_one) each.add_to(type);
  for (const auto& each : with_two) each.add_to(type);
  for (const auto& each : with_three) each.add_to(type);

  type.def("integers", [](const generator& from, nb::handle low, nb::handle high, std::optional<shape> size, dtype as,
                          bool endpoint) {
    return from.integers(to_bound(low), to_bound(high), size.value_or(shape{}), as, endpoint);
  });
  type.def("multivariate_normal", [](const generator& from, nb::handle mean, nb::handle cov, std::optional<shape> size,
                                     dtype as, std::optional<double> tolerance) {
    return from.multivariate_normal(to_parameter(mean), to_parameter(cov), size.value_or(shape{}), as, tolerance);
  });
  type.def("bytes", [](const generator& from, std::int64_t length) { return from.bytes(length); });
  type.def("choose_number", [](const generator& from, std::int64_t population, std::optional<shape> size, bool replace,
                               std::optional<nb::handle> p) {
    return from.choice(population, size.value_or(shape{}), replace, p ? to_parameter(*p) : parameter{});
  });
  type.def("choice", [](const generator& from, const array& a, std::optional<shape> size, bool replace,
                        std::optional<nb::handle> p, int axis) {
    return from.choice(a, size.value_or(shape{}), replace, p ? to_parameter(*p) : parameter{}, axis);
  });
  type.def("permute_numbers", [](const generator& from, std::int64_t count) { return from.permutation(count); });
  type.def("permutation", [](const generator& from, const array& a, int axis) { return from.permutation(a, axis); });
  type.def("shuffle", [](const generator& from, nb::handle a, int axis) { from.shuffle(to_target(a), axis); });
  type.def("permuted", &generator::permuted);
  type.def("spawn", &generator::spawn);
  type.def("state", &generator::state);
  type.def("set_state", &generator::set_state);

  type.def_static("seeded", [](std::optional<std::uint64_t> seed) {
    return seed ? random::default_rng(*seed) : random::default_rng();
  });
  type.def_static("shared", [] { return random::global_generator(); });
  type.def_static("mix_seeds", [](const std::vector<std::uint64_t>& numbers) { return random::mix_seeds(numbers); });
}

}  // namespace lockstep::python
