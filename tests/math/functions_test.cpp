#include <fmt/format.h>
#include <gtest/gtest.h>

#include <climits>
#include <cmath>
#include <limits>
#include <lockstep/math.hpp>
#include <type_traits>

#include "math/optimised.hpp"
#include "math/oracle.hpp"

namespace ls = lockstep;
using namespace lockstep::testing;

namespace {

template <class T>
class MathFunctions : public ::testing::Test {};
using Floats = ::testing::Types<float, double>;
TYPED_TEST_SUITE(MathFunctions, Floats);

TYPED_TEST(MathFunctions, AreWithinTwoUlpOfMpfr) {
  const auto arguments = hard_arguments<TypeParam>(20'000);
  for (const auto& f : math_functions<TypeParam>()) {
    worst_case<TypeParam> worst;
    for (const auto at : arguments) {
      worst.consider(ulp_error(f.ours(at.x, at.y), exact_value(f, at)), at);
    }
    EXPECT_LE(worst.ulps, 2) << fmt::format("{} at {:a}, {:a}", f.name, worst.at.x, worst.at.y);
  }
}

TYPED_TEST(MathFunctions, KeepTheirBitsUnderContractionAndVectorisation) {
  const auto arguments = hard_arguments<TypeParam>(50'000);
  for (const auto& f : math_functions<TypeParam>()) {
    const auto values = optimised_values<TypeParam>(f.name, arguments);
    for (std::size_t i = 0; i < values.size(); ++i) {
      const auto [x, y] = arguments[i];
      ASSERT_TRUE(identical(values[i], f.ours(x, y))) << fmt::format("{} at {:a}, {:a}", f.name, x, y);
    }
  }
}

TYPED_TEST(MathFunctions, GiveTheExactAnswersThatPeopleCountOn) {
  using T = TypeParam;
  using limits = std::numeric_limits<T>;
  for (int e = limits::min_exponent - limits::digits; e < limits::max_exponent; ++e) {
    const T power = std::ldexp(T{1}, e);
    ASSERT_EQ(ls::exp2(static_cast<T>(e)), power);
    ASSERT_EQ(ls::pow(T{2}, e), power);
    ASSERT_EQ(ls::log2(power), e);
  }
  T power = 1;
  for (int e = 0; e <= (sizeof(T) == 4 ? 10 : 22); ++e, power *= 10) {
    ASSERT_EQ(ls::pow(T{10}, e), power);
    ASSERT_EQ(ls::log10(power), e);
  }
  for (int i = 1; i < 256; ++i) {
    const auto x = static_cast<T>(i);
    ASSERT_EQ(ls::pow(-x, 3), -x * x * x);
    ASSERT_EQ(ls::pow(x * x, T{0.5}), x);
    ASSERT_EQ(ls::cbrt(-x * x * x), -x);
    ASSERT_EQ(ls::hypot(3 * x, 4 * x), 5 * x);
  }
  for (const auto [x, y] : hard_arguments<T>(20'000)) {
    ASSERT_TRUE(identical(ls::pow(x, 1), x)) << x;
    ASSERT_TRUE(identical(ls::hypot(x, y), ls::hypot(y, -x))) << x << ' ' << y;
    ASSERT_TRUE(identical(ls::sin(-x), -ls::sin(x))) << x;
    ASSERT_TRUE(identical(ls::cos(-x), ls::cos(x))) << x;
    ASSERT_FALSE(ls::abs(ls::sin(x)) > 1 || ls::abs(ls::cos(x)) > 1 || ls::cosh(x) < 1) << x;
  }
  constexpr T pi = std::numbers::pi_v<T>;
  EXPECT_EQ(ls::exp(T{0}), 1);
  EXPECT_EQ(ls::cos(T{0}), 1);
  EXPECT_EQ(ls::cosh(T{0}), 1);
  EXPECT_EQ(ls::erfc(T{0}), 1);
  EXPECT_EQ(ls::sin(pi / 2), 1);
  EXPECT_EQ(ls::cos(pi), -1);
  EXPECT_EQ(ls::acos(T{-1}), pi);
  EXPECT_EQ(ls::asin(T{1}), pi / 2);
  EXPECT_EQ(ls::atan(T{1}), pi / 4);
  EXPECT_EQ(ls::atan2(T{1}, T{1}), pi / 4);
  EXPECT_EQ(ls::atan2(T{0}, T{-1}), pi);
  EXPECT_EQ(ls::atan(limits::infinity()), pi / 2);
  EXPECT_EQ(ls::tanh(limits::infinity()), 1);
  EXPECT_EQ(ls::erf(limits::infinity()), 1);
  EXPECT_EQ(ls::erfc(-limits::infinity()), 2);
  EXPECT_EQ(ls::expm1(-limits::infinity()), -1);
}

TYPED_TEST(MathFunctions, ThatDoNotApproximateEqualTheCLibrary) {
  for (const auto [x, y] : hard_arguments<TypeParam>(2'000)) {
    const bool same = identical(ls::sqrt(x), std::sqrt(x)) && identical(ls::abs(x), std::abs(x)) &&
                      identical(ls::floor(x), std::floor(x)) && identical(ls::ceil(x), std::ceil(x)) &&
                      identical(ls::trunc(x), std::trunc(x)) && identical(ls::rint(x), std::rint(x)) &&
                      identical(ls::fmod(x, y), std::fmod(x, y)) && identical(ls::fma(x, y, x), std::fma(x, y, x)) &&
                      identical(ls::copysign(x, y), std::copysign(x, y)) && ls::isnan(x) == std::isnan(x) &&
                      ls::isinf(x) == std::isinf(x) && ls::isfinite(x) == std::isfinite(x) &&
                      ls::signbit(x) == std::signbit(x);
    ASSERT_TRUE(same) << x << ' ' << y;
  }
}

TYPED_TEST(MathFunctions, MinimumAndMaximumOrderZerosAndKeepNan) {
  using T = TypeParam;
  constexpr T nan = std::numeric_limits<T>::quiet_NaN();
  const struct {
    T a, b, least, greatest;
  } cases[] = {{1, 2, 1, 2}, {-T{0}, 0, -T{0}, 0}, {nan, 1, nan, nan}};
  for (const auto [a, b, least, greatest] : cases) {
    EXPECT_TRUE(identical(ls::minimum(a, b), least) && identical(ls::minimum(b, a), least)) << a;
    EXPECT_TRUE(identical(ls::maximum(a, b), greatest) && identical(ls::maximum(b, a), greatest)) << a;
  }
}

TEST(MathArguments, IntegersBecomeDoubleUnlessTheyMeetAFloat) {
  static_assert(std::is_same_v<decltype(ls::sqrt(2)), double>);
  static_assert(std::is_same_v<decltype(ls::pow(2, 3L)), double>);
  static_assert(std::is_same_v<decltype(ls::pow(2.5F, 2)), float>);
  static_assert(std::is_same_v<decltype(ls::atan2(1.0F, 2.0)), double>);
  static_assert(std::is_same_v<decltype(ls::minimum(1, 2L)), long>);
  EXPECT_EQ(ls::sqrt(2), std::numbers::sqrt2);
  EXPECT_EQ(ls::abs(-3), 3);
  EXPECT_EQ(ls::abs(INT_MIN), INT_MIN);
  EXPECT_EQ(ls::maximum(LLONG_MAX, LLONG_MAX - 1), LLONG_MAX);
}

TEST(UlpError, CountsLastPlacesAndRejectsWrongSpecialValues) {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  EXPECT_EQ(ulp_error(neighbour(1.0F, 3), 1), 3);
  EXPECT_EQ(ulp_error(1.0, 1 - 0x1p-55L), 0.25);
  EXPECT_EQ(ulp_error(0.0F, 0x1p-148L), 2);
  EXPECT_EQ(ulp_error(infinity, std::numeric_limits<float>::max()), 1);
  EXPECT_EQ(ulp_error(0.0F, -0.0L), infinity);
  EXPECT_EQ(ulp_error(std::nanf(""), 1), infinity);
}

}  // namespace
