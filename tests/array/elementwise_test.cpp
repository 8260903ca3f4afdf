// Expected values are NumPy 2's, except where NumPy leaves the result to the processor.
#include "array/support.hpp"

#include <numbers>
#include <sstream>

namespace {

using namespace ls::testing;
using ls::array;
using ls::asarray;
using complex = std::complex<double>;

constexpr double inf = std::numeric_limits<double>::infinity(), nan = std::numeric_limits<double>::quiet_NaN();

using Elementwise = compiled_on_each_device;
LOCKSTEP_ON_ARRAY_DEVICES(Elementwise);

TEST(Promotion, OfArraysFollowsNumPy) {
  using enum ls::dtype;
  const std::array<ls::dtype, 3> rows[] = {{bool_, int8, int8},
                                           {int8, uint8, int16},
                                           {int32, uint32, int64},
                                           {int64, uint64, float64},
                                           {uint8, uint64, uint64},
                                           {int16, float32, float32},
                                           {int32, float32, float64},
                                           {float32, float64, float64},
                                           {int16, complex64, complex64},
                                           {int32, complex64, complex128},
                                           {float64, complex64, complex128}};
  for (const auto& [a, b, both] : rows) {
    EXPECT_EQ((ls::ones(1, a) + ls::ones(1, b)).dtype(), both);
    EXPECT_EQ((ls::ones(1, b) * ls::ones({}, a)).dtype(), both);
  }
  EXPECT_EQ((ls::ones(1, int8) / ls::ones(1, int8)).dtype(), float64);
  EXPECT_EQ(ls::sqrt(ls::ones(1, int16)).dtype(), float32);
  EXPECT_EQ(ls::sqrt(ls::ones(1, int32)).dtype(), float64);
  EXPECT_EQ(ls::hypot(ls::ones(1, int16), ls::ones(1, uint16)).dtype(), float32);
  EXPECT_EQ(ls::square(ls::ones(1, bool_)).dtype(), int8);
  EXPECT_EQ(ls::abs(ls::ones(1, complex64)).dtype(), float32);
}

TEST(Promotion, TreatsNumbersAsWeak) {
  EXPECT_EQ((ls::ones(1, ls::float32) * 0.1).dtype(), ls::float32);
  EXPECT_EQ((ls::ones(1, ls::uint8) + 200).dtype(), ls::uint8);
  EXPECT_EQ((ls::ones(1, ls::int8) + 0.5F).dtype(), ls::float64);
  EXPECT_EQ((ls::ones(1, ls::bool_) + 1).dtype(), ls::int64);
  EXPECT_EQ((ls::ones(1, ls::float32) * complex{0, 1}).dtype(), ls::complex64);
}

TEST_P(Elementwise, Broadcasts) {
  EXPECT_SAME(asarray({{1}, {2}}) * asarray({10, 20, 30}), asarray({{10, 20, 30}, {20, 40, 60}}));
  EXPECT_SAME(ls::where(asarray({true, false}), asarray({{1.0}, {2.0}}), -1), asarray({{1.0, -1.0}, {2.0, -1.0}}));
  EXPECT_EQ((ls::zeros({0, 3}) + ls::ones(3)).shape(), (ls::shape{0, 3}));
}

TEST_P(Elementwise, RoundsEachOperationOnce) {
  const array a = asarray({1 + 0x1p-12F});
  EXPECT_SAME(a * a - (1 + 0x1p-11), asarray({0.0F}));
  EXPECT_SAME(ls::fma(a, a, -(1 + 0x1p-11)), asarray({0x1p-24F}));
  EXPECT_SAME(asarray({0x1p-126F}) / 8, asarray({0x1p-129F}));
  EXPECT_SAME(asarray({1e8F}) + 1 - 1e8, asarray({0.0F}));
}

TEST_P(Elementwise, DividesAsPythonDoes) {
  const array a = asarray({7, -7, 7, -7, 5, INT32_MIN}), b = asarray({2, 2, -2, -2, 0, -1});
  EXPECT_SAME(ls::floor_divide(a, b), asarray({3, -4, -4, 3, 0, INT32_MIN}));
  EXPECT_SAME(a % b, asarray({1, 1, -1, -1, 0, 0}));
  EXPECT_SAME(ls::fmod(a, b), asarray({1, -1, 1, -1, 0, 0}));
  const array x = asarray({1.0, -1.0, 6.0, 1.0}), y = asarray({0.1, inf, -3.0, 0.0});
  EXPECT_SAME(ls::floor_divide(x, y), asarray({9.0, -1.0, -2.0, inf}));
  EXPECT_SAME(x % y, asarray({0.09999999999999995, inf, -0.0, nan}));
}

TEST_P(Elementwise, DefinesWhatCppLeavesOpen) {
  EXPECT_SAME(asarray({INT32_MAX}) + 1, asarray({INT32_MIN}));
  EXPECT_SAME(asarray({-8, 8, 1}) << asarray({1, 32, -1}), asarray({-16, 0, 0}));
  EXPECT_SAME(asarray({-8, 8, -8}) >> asarray({1, 32, 40}), asarray({-4, 0, -1}));
  EXPECT_SAME(ls::astype(asarray({nan, inf, -1e30, -1.9}), ls::int32), asarray({0, INT32_MAX, INT32_MIN, -1}));
  EXPECT_SAME(ls::minimum(asarray({0.0, -0.0, nan, 1.0}), asarray({-0.0, 0.0, 1.0, nan})),
              asarray({-0.0, -0.0, nan, nan}));
}

TEST_P(Elementwise, ComparesIntegersExactly) {
  const array negative = asarray<std::int64_t>({-1, INT64_MAX}),
              large = asarray<std::uint64_t>({UINT64_MAX, 1ULL << 63});
  EXPECT_SAME(negative < large, asarray({true, true}));
  EXPECT_SAME(negative == large, asarray({false, false}));
  EXPECT_SAME(asarray<std::uint8_t>({0, 255}) > -1, asarray({true, true}));
  EXPECT_SAME(asarray<std::uint8_t>({44, 255}) == 300, asarray({false, false}));
}

TEST_P(Elementwise, HasComplexNumbers) {
  const array z = asarray({complex{3, 4}, complex{0, 1}});
  EXPECT_SAME(z * ls::conj(z), asarray({complex{25, 0}, complex{1, 0}}));
  EXPECT_SAME(ls::abs(z), asarray({5.0, 1.0}));
  EXPECT_SAME(ls::sqrt(z * z), z);
  EXPECT_SAME(ls::pow(z, 3) == asarray({complex{-117, 44}, complex{0, -1}}), asarray({true, true}));
  EXPECT_SAME(z * 0x1p1000 / (z * 0x1p1000), asarray({complex{1, 0}, complex{1, 0}}));
  EXPECT_LT(ls::abs(ls::exp(z[1] * std::numbers::pi) + 1).item<double>(), 2e-16);
}

template <class T>
void expect_the_functions_of_kernels() {
  const std::vector<T> x{T(-1e22), T(-700), T(-0.75), T(-0.0), T(1e-40), T(0.3),
                         T(1),     T(2.5),  T(88),    T(1e9),  T(inf),   T(nan)};
  const auto check = [&](const char* name, auto function) {
    std::vector<T> expected;
    for (const T each : x) expected.push_back(function(each));
    EXPECT_SAME(function(asarray(x)), asarray(expected)) << name;
  };
  check("exp", [](auto a) { return ls::exp(a) + ls::expm1(a); });
  check("log", [](auto a) { return ls::log(a) + ls::log1p(a); });
  check("sin", [](auto a) { return ls::sin(a) + ls::tan(a); });
  check("atan", [](auto a) { return ls::atan(a) + ls::tanh(a) + ls::erf(a); });
  check("pow", [](auto a) { return ls::pow(a, a) + ls::cbrt(a); });
}

TEST_P(Elementwise, SharesItsFunctionsWithKernels) {
  expect_the_functions_of_kernels<float>();
  expect_the_functions_of_kernels<double>();
}

TEST_P(Elementwise, CountsAsNumPyDoes) {
  EXPECT_SAME(ls::arange(10, 0, -3), asarray<std::int64_t>({10, 7, 4, 1}));
  EXPECT_SAME(ls::arange(1, 1.3, 0.1), asarray({1.0, 1.1, 1.2000000000000002, 1.3000000000000003}));
  EXPECT_SAME(ls::linspace(0, 0.7, 4), asarray({0.0, 0.2333333333333333, 0.4666666666666666, 0.7}));
  EXPECT_EQ(ls::arange(5, 2).size(), 0);
}

using Fusion = compiled_on_each_device;
LOCKSTEP_ON_COMPILING_DEVICES(Fusion);

TEST_P(Fusion, MakesOneKernelThatTakesNumbersAsArguments) {
  const auto run = [](int size, double factor) {
    const array a = ls::eval(ls::arange(size, ls::float64));
    return counted([&] { ls::eval(ls::where(a > factor, ls::sin(a * factor), a / 3) + 1); });
  };
  EXPECT_EQ(run(1000, 2).launches, 1);
  EXPECT_EQ(run(77777, -0.5).kernels_loaded, 0);
}

TEST_P(Elementwise, StaysCloseInFastMode) {
  const auto program = [] {
    const array x = ls::linspace(0.1, 3, 1000, ls::float32);
    return ls::eval(ls::sin(x) * ls::exp(x) + ls::log(x) / ls::sqrt(x));
  };
  const array exact = program();
  const in_mode fast{ls::math_mode::fast};
  EXPECT_LT(ls::max(ls::abs(program() - exact)).item<double>(), 1e-4);
}

TEST(Printing, NestsAndAbridges) {
  std::ostringstream text;
  text << asarray({{1.5, 2.0}, {0.1, -inf}}) << '\n' << ls::arange(2000) << '\n' << asarray({true})[0];
  EXPECT_EQ(text.str(), "[[1.5, 2],\n [0.1, -inf]]\n[0, 1, 2, ..., 1997, 1998, 1999]\ntrue");
}

}  // namespace
