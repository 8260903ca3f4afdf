// Integers, choices and permutations.
#include <lockstep/array/loops.hpp>
#include <lockstep/array/scans.hpp>
#include <lockstep/array/sorting.hpp>

#include "numpy/order/scatter.hpp"
#include "numpy/order/sorting.hpp"
#include "numpy/order/support.hpp"
#include "numpy/random/draw.hpp"
#include "numpy/shapes/tools.hpp"
#include "trace/primitives.hpp"
#include "trace/promotion.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace lockstep::random {
namespace {

using namespace arrays;
using wide = __int128_t;

/// One of `count` integers from `start`, by Lemire's method (2019): the high half of a word times the count, unless
/// the low half is among the few values that would favour some. A count of 0 stands for 2^64.
template <class Word>
array one_of(draw& from, const Word& start, const Word& count, dtype type) {
  const auto scaled = [&](const array& word) {
    constexpr std::uint64_t half = 0xffffffff;
    const array low = word & half, high = word >> 32, middle = high * (count & half) + (low * (count & half) >> 32);
    const array product = high * (count >> 32) + (middle >> 32) + ((low * (count >> 32) + (middle & half)) >> 32);
    return astype(where(count == 0, word, product) + start, type);
  };
  if constexpr (std::is_integral_v<Word>)
    if ((count & (count - 1)) == 0) return scaled(from.uniform(uint64));
  const Word favoured = (0 - count) % count;
  const auto attempt = [&]() -> draw::candidate {
    const array word = from.uniform(uint64);
    return {scaled(word), word * count >= favoured};
  };
  return from.first_accepted(1, attempt, type).values();
}

array below(draw& from, std::int64_t count) { return one_of<std::uint64_t>(from, 0, count, int64); }

/// A float is truncated, as in NumPy.
std::optional<wide> whole_number_in(const char* call, const parameter& bound) {
  if (is_array(bound)) return std::nullopt;
  const std::optional<scalar>& number = parts_of(bound).number;
  if (!number || kind_of(*number) == ir::kind::complex) fail<type_error>(call, "its bounds must be integers");
  if (kind_of(*number) != ir::kind::floating) return integer_of(*number);
  const double value = real_of(*number);
  if (!(std::abs(value) < 0x1p100)) fail<value_error>(call, "a bound is {}, which no integer type holds", value);
  return static_cast<wide>(value);
}

array integers_of(const draw& from, const parameter& bound) {
  const dtype own = parts_of(bound).values.dtype();
  return from.inspect(bound, ir::is_integer(own) ? own : int64).values();
}

array on_device_of(const array& other, wide number) {
  return number < 0 ? full({}, static_cast<std::int64_t>(number), int64, other.device())
                    : full({}, static_cast<std::uint64_t>(number), uint64, other.device());
}

/// Two of n keys tie with a chance of n^2 / 2^65, and then keep their order.
array random_order(draw& from, int axis = -1) {
  from.require_all_rows();
  return argsort_uniform(from.call(), from.uniform(uint64), axis);
}

/// The first `count` of a `random_order`. If those are few, only the keys below a bound are sorted. The chance that the
/// bound leaves too few keys, or more than there is room for, is below 2^-192.
array start_of_random_order(draw& from, std::int64_t count) {
  const auto with_margin = [](double number) { return number + 17 * std::sqrt(number) + 300; };
  const std::int64_t population = from.extents()[0];
  const double expected = with_margin(static_cast<double>(count));
  const auto room = static_cast<std::int64_t>(with_margin(expected));
  constexpr std::int64_t least_saving = 3, least_population = 1 << 16;
  if (least_saving * room > population || population < least_population) return random_order(from)[slice{0, count}];

  const array keys = from.uniform(uint64);
  const auto bound = static_cast<std::uint64_t>(expected / static_cast<double>(population) * 0x1p64);
  const array positions = first_nonzero(from.call(), concatenate({keys < bound, ones(room, bool_, from.on())}), room);
  // The keys are spread over the lower half of their type, and the positions that only fill the room over the upper.
  const array inside = minimum(positions, population - 1), golden = astype(positions, uint64) * 0x9E3779B97F4A7C15;
  const array spread = where(positions < population, pick(from.call(), keys, inside) << (std::countl_zero(bound) - 1),
                             golden | std::uint64_t{1} << 63);
  return pick(from.call(), inside, argsort_uniform(from.call(), spread)[slice{0, count}]);
}

/// The first `count` different numbers among twice as many, and 64 more, for a population at least 16 times as large.
/// The chance that there are too few is below 2^-192.
array few_of_many(draw& from, std::int64_t population, std::int64_t count) {
  const std::int64_t tries = 2 * count + 64;
  from.set_extents(tries);
  const array numbers = below(from, population);
  const int spare_bits = std::countl_zero(static_cast<std::uint64_t>(population - 1));
  const array order = argsort_uniform(from.call(), astype(numbers, uint64) << spare_bits);
  const array sorted = pick(from.call(), numbers, order), ranks = arange(tries, int64, from.on());
  const array is_new = (ranks == 0) | (sorted != pick(from.call(), sorted, maximum(ranks - 1, 0)));
  const array is_first = scatter(from.call(), combiner::bitwise_or, zeros(tries, bool_, from.on()), order, is_new);
  return take(numbers, first_nonzero(from.call(), is_first, count), 0, index_mode::clip);
}

array checked_chances(draw& from, const parameter& p, std::int64_t population) {
  if (shape_of(p) != shape{population})
    fail<value_error>(from.call(), "p has shape {}, but needs one probability for each of {} choices",
                      to_string(shape_of(p)), population);
  array chances = from.take(p, "p", non_negative).values();
  const quantity total = sum(from.inspect(p).values());
  const double root_of_epsilon = parts_of(p).values.dtype() == float32 ? 3.5e-4 : 1.5e-8;
  from.require(abs(total - 1) <= root_of_epsilon, "p must sum to 1", {total});
  return chances;
}

/// Bisects the running sums. Unlike `searchsorted` this is elementwise, so it can be part of a `while_loop`.
array by_chance(draw& from, const array& chances) {
  const array ends = cumsum(chances), target = from.uniform() * ends[-1];
  const std::int64_t last = chances.size() - 1;
  const dtype type = offset_type(ends);
  const auto halve = [&](const array& position, const array& step) {
    const array probe = minimum(position + step, last);
    return std::tuple{where(gather(from.call(), ends[0], probe - 1) <= target, probe, position), step >> 1};
  };
  const auto span = static_cast<std::uint64_t>(last);
  const std::tuple start{zeros(from.extents(), type, from.on()), full({}, std::bit_floor(span), type, from.on())};
  return std::get<0>(repeat(std::bit_width(span), halve, start));
}

array positions_among(draw& from, std::int64_t population, bool replace, const parameter& p) {
  if (!replace) from.require_all_rows();
  const shape extents = from.extents();
  std::int64_t count = 1;
  for (const std::int64_t each : extents) count *= each;
  if (population < 0 || (population == 0 && count > 0))
    fail<value_error>(from.call(), "it cannot choose among {} elements", population);
  if (!replace && count > population)
    fail<value_error>(from.call(), "it cannot choose {} of {} elements without replacing them", count, population);
  const bool is_weighted = is_array(p) || parts_of(p).number;
  const array chances = is_weighted ? checked_chances(from, p, population) : array{};
  if (count == 0) return zeros(extents, int64, from.on());

  if (replace && !is_weighted) return below(from, population);
  if (replace) return from.finish(by_chance(from, chances), int64);
  if (!is_weighted && count <= population / 16) return reshape(few_of_many(from, population, count), extents);
  from.set_extents(population);
  if (!is_weighted) return copy(reshape(start_of_random_order(from, count), extents));
  // Each element's clock rings after an exponential time at the rate of its chance, and the first ones are chosen.
  const quantity possible = sum(from.inspect(p).values() > 0);
  from.require(possible >= static_cast<double>(count), "p must have as many entries above 0 as are chosen", {possible});
  const quantity log_times = log(-log(from.open_uniform())) - log(chances);
  return from.finish(copy(reshape(argsort(log_times.values())[slice{0, count}], extents)), int64);
}

array reordered(draw& from, const array& a, int axis) {
  from.set_extents(a.shape(axis_of(from.call(), a, axis)));
  return take(a, random_order(from), axis, index_mode::clip);
}

}  // namespace

array generator::integers(in low, in high, const shape& extents, dtype type, bool endpoint) const {
  constexpr const char* call = "random::generator::integers";
  draw from{call, *this, extents, {&low, &high}};
  if (ir::is_inexact(type))
    fail<type_error>(call, "it draws integers or booleans, not {}; see uniform", to_string(type));
  if (std::ranges::count(from.extents(), 0) > 0) return zeros(from.extents(), type, from.on());
  const std::int64_t least = ir::lowest(type);
  const std::uint64_t most = type == bool_ ? 1 : ir::highest(type);
  const std::optional<wide> first = whole_number_in(call, low), given = whole_number_in(call, high);
  const std::optional<wide> last = given && !endpoint ? *given - 1 : given;
  if (first && last && *last < *first)
    fail<value_error>(call, "low is {} and high is {}, so there is nothing to draw", *first, *given);
  for (const std::optional<wide>& each : {first, last})
    if (each && (*each < least || *each > most))
      fail<value_error>(call, "the range reaches {}, which is out of bounds for {}; choose a wider dtype", *each,
                        to_string(type));
  if (first && last) return one_of<std::uint64_t>(from, *first, *last - *first + 1, type);

  const array model = integers_of(from, first ? high : low);
  const array a = first ? on_device_of(model, *first) : model;
  array b = model;
  if (!first) b = last ? on_device_of(model, *last) : integers_of(from, high);
  const bool closed = endpoint || last;
  from.require(closed ? a <= b : a < b, "there must be a number from low up to high");
  from.require((a >= least) & (b <= (closed || type == uint64 ? most : most + 1)),
               fmt::format("low and high must not be out of bounds for {}", to_string(type)));
  const array start = astype(a, uint64), count = astype(b, uint64) - start + (closed ? 1 : 0);
  return from.finish(one_of(from, from.placed(start), from.placed(count), type), type);
}

array generator::bytes(detail::whole_number length) const {
  draw from{"random::generator::bytes", *this, length.value};
  return astype(from.uniform(uint32), uint8);
}

array generator::choice(detail::whole_number population, const shape& extents, bool replace, in p) const {
  draw from{"random::generator::choice", *this, extents, {}, {&p}};
  return positions_among(from, population.value, replace, p);
}

array generator::choice(const array& a, const shape& extents, bool replace, in p, int axis) const {
  const parameter source{a};
  draw from{"random::generator::choice", *this, extents, {}, {&source, &p}};
  return take(a, positions_among(from, a.shape(axis_of(from.call(), a, axis)), replace, p), axis, index_mode::clip);
}

array generator::permutation(detail::whole_number count) const {
  draw from{"random::generator::permutation", *this, count.value};
  return random_order(from);
}

array generator::permutation(const array& a, int axis) const {
  const parameter source{a};
  draw from{"random::generator::permutation", *this, {}, {}, {&source}};
  return reordered(from, a, axis);
}

void generator::shuffle(const array& a, int axis) const {
  const parameter source{a};
  draw from{"random::generator::shuffle", *this, {}, {}, {&source}};
  a(ellipsis) = reordered(from, a, axis);
}

array generator::permuted(const array& a, std::optional<int> axis) const {
  const parameter source{a};
  draw from{"random::generator::permuted", *this, {}, {&source}};
  if (!axis) return reshape(reordered(from, ravel(a), 0), a.shape());
  return take_along_axis(a, random_order(from, axis_of(from.call(), a, *axis)), *axis);
}

}  // namespace lockstep::random
