#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <lockstep/detail/math/philox.hpp>
#include <numbers>
#include <set>
#include <vector>

namespace math = lockstep::detail::math;
using math::u32;
using math::u64;

namespace {

using words = std::array<u32, 4>;

words philox(words counter, u32 key_lo, u32 key_hi) {
  const auto out =
      math::philox(key_lo, key_hi, math::philox_block<u32>{counter[0], counter[1], counter[2], counter[3]});
  return {out.w0, out.w1, out.w2, out.w3};
}

// From kat_vectors in the authors' Random123.
TEST(Philox, MatchesThePublishedKnownAnswers) {
  EXPECT_EQ(philox({0, 0, 0, 0}, 0, 0), (words{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}));
  EXPECT_EQ(philox({~0U, ~0U, ~0U, ~0U}, ~0U, ~0U), (words{0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}));
  EXPECT_EQ(philox({0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}, 0xa4093822, 0x299f31d0),
            (words{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}));
}

TEST(Philox, KeysStepEvenlyAndNearbySeedsShareNone) {
  EXPECT_EQ(math::draw_key(7, 1000) - math::draw_key(7, 0), 1000 * math::draw_key_step);
  std::set<u64> keys;
  for (u64 seed = 0; seed < 100; ++seed) {
    for (u64 draw = 0; draw < 100; ++draw) {
      keys.insert(math::draw_key(seed, draw));
    }
  }
  EXPECT_EQ(keys.size(), 100 * 100);
}

template <class T>
std::vector<double> sample(T (*distribution)(u32, u32, u32, u32, u32), u64 draw = 0, u32 iteration = 0) {
  const u64 key = math::draw_key(1, draw);
  std::vector<double> values(1 << 19);
  for (u32 i = 0; i < values.size(); ++i) {
    values[i] = distribution(static_cast<u32>(key), static_cast<u32>(key >> 32), i, 0, iteration);
  }
  return values;
}

/// Kolmogorov and Smirnov's statistic times the root of the count. A true sample exceeds 1.95 once in a thousand.
double kolmogorov(std::vector<double> values, double (*cumulative)(double)) {
  std::ranges::sort(values);
  const auto count = static_cast<double>(values.size());
  double worst = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    worst = std::max(worst, std::abs(cumulative(values[i]) - (static_cast<double>(i) + 0.5) / count));
  }
  return worst * std::sqrt(count);
}

/// Expects the mean of term(i) within four standard errors.
template <class Term>
void expect_mean(std::size_t count, Term term, double mean, double variance) {
  double sum = 0;
  for (std::size_t i = 0; i < count; ++i) {
    sum += term(i);
  }
  EXPECT_NEAR(sum / static_cast<double>(count), mean, 4 * std::sqrt(variance / static_cast<double>(count)));
}

template <class T>
class Distributions : public ::testing::Test {};
using Floats = ::testing::Types<float, double>;
TYPED_TEST_SUITE(Distributions, Floats);

TYPED_TEST(Distributions, UniformFillsTheUnitIntervalWithEveryBit) {
  const auto x = sample(math::uniform<TypeParam, u32>);
  EXPECT_GE(std::ranges::min(x), 0);
  EXPECT_LT(std::ranges::max(x), 1);
  EXPECT_LT(kolmogorov(x, [](double u) { return u; }), 1.95);
  const auto last_bit = [&](auto i) { return std::fmod(std::ldexp(x[i], std::numeric_limits<TypeParam>::digits), 2); };
  expect_mean(x.size(), last_bit, 0.5, 0.25);
}

TYPED_TEST(Distributions, NormalHasTheRightShapeMomentsAndTails) {
  const auto x = sample(math::normal<TypeParam, u32>);
  EXPECT_LT(kolmogorov(x, [](double z) { return std::erfc(-z / std::numbers::sqrt2) / 2; }), 1.95);
  expect_mean(x.size(), [&](auto i) { return x[i]; }, 0, 1);
  expect_mean(x.size(), [&](auto i) { return x[i] * x[i]; }, 1, 2);
  expect_mean(x.size(), [&](auto i) { return std::pow(x[i], 3); }, 0, 15);
  expect_mean(x.size(), [&](auto i) { return std::pow(x[i], 4); }, 3, 96);
  const double tail = std::erfc(3.5 / std::numbers::sqrt2);
  expect_mean(x.size(), [&](auto i) { return std::abs(x[i]) > 3.5 ? 1 : 0; }, tail, tail);
}

TYPED_TEST(Distributions, NeighbouringElementsDrawsAndTripsAreUncorrelated) {
  const auto x = sample(math::normal<TypeParam, u32>);
  const auto next_draw = sample(math::normal<TypeParam, u32>, 1);
  const auto next_iteration = sample(math::normal<TypeParam, u32>, 0, 1);
  expect_mean(x.size() - 1, [&](auto i) { return x[i] * x[i + 1]; }, 0, 1);
  expect_mean(x.size(), [&](auto i) { return x[i] * next_draw[i]; }, 0, 1);
  expect_mean(x.size(), [&](auto i) { return x[i] * next_iteration[i]; }, 0, 1);
}

TYPED_TEST(Distributions, NormalIsFiniteAtTheExtremeWords) {
  using T = TypeParam;
  double largest = 0;
  for (const u32 radius : {0U, 1U, 0x80000000U, ~0U}) {
    for (const u32 angle : {0U, 0x7fffffffU, 0x80000000U, ~0U}) {
      const T z = math::normal_from<T>(math::philox_block<u32>{radius, sizeof(T) == 4 ? angle : radius, angle, angle});
      ASSERT_TRUE(std::isfinite(z));
      largest = std::max<double>(largest, z);
    }
  }
  EXPECT_NEAR(largest, std::sqrt(2 * std::numbers::ln2 * (8 * sizeof(T) + 1)), 1e-5);
}

TYPED_TEST(Distributions, BoxMullerIsAccurate) {
  using T = TypeParam;
  for (int i = 1; i < 2000; ++i) {
    const auto u = static_cast<T>(std::pow(i / 2000.0, 5));
    const auto v = static_cast<T>(std::cos(i));
    const long double exact = std::sqrt(-2 * std::log(0.0L + u)) * std::sin(std::numbers::pi_v<long double> / 2 * v);
    ASSERT_LT(std::abs(math::box_muller(u, v) / exact - 1), 4 * std::numeric_limits<T>::epsilon());
  }
}

/// A hash of the values' bits.
u64 digest(const std::vector<double>& values) {
  u64 hash = 0xcbf29ce484222325;
  for (const double value : values) {
    const auto bits = math::bit_cast<u64>(value);
    hash = (hash ^ bits ^ (bits >> 32)) * 0x100000001b3;
  }
  return hash;
}

// Users' results depend on these streams. If this test fails, the change is wrong.
TEST(Philox, StreamsNeverChange) {
  EXPECT_EQ(math::draw_key(0, 0), 0xe220a8397b1dcdaf);
  EXPECT_EQ(digest(sample(math::uniform<float, u32>, 2, 3)), 1832639672258400307U);
  EXPECT_EQ(digest(sample(math::uniform<double, u32>, 2, 3)), 11962125760510514079U);
  EXPECT_EQ(digest(sample(math::normal<float, u32>, 2, 3)), 8341770811945053013U);
  EXPECT_EQ(digest(sample(math::normal<double, u32>, 2, 3)), 16050441590574329276U);
}

}  // namespace
