#include "array/support.hpp"

namespace {

using namespace ls::testing;
using ls::array;
using ls::random::default_rng;

using Draws = compiled_on_each_device;
LOCKSTEP_ON_ARRAY_DEVICES(Draws);

TEST_P(Draws, HaveTheRightMoments) {
  constexpr int size = 250'000;
  const auto expect_mean = [](const array& terms, double mean, double variance) {
    EXPECT_NEAR(ls::mean(terms).item<double>(), mean, 4 * std::sqrt(variance / size));
  };
  for (const ls::dtype type : {ls::float32, ls::float64}) {
    const auto rng = default_rng(7);
    const array u = ls::eval(rng.random(size, type)), n = ls::eval(rng.standard_normal(size, type));
    expect_mean(u, 0.5, 1.0 / 12);
    expect_mean(n, 0, 1);
    expect_mean(n * n, 1, 2);
    expect_mean(ls::square(n * n), 3, 96);
    expect_mean(n * rng.standard_normal(size, type), 0, 1);
    EXPECT_TRUE(ls::all((u >= 0) & (u < 1)));
  }
}

TEST_P(Draws, DependOnSeedDrawAndPositionAlone) {
  const auto rng = default_rng(5);
  const array first = rng.random(100), second = rng.random(100);
  EXPECT_SAME(default_rng(5).random({6, 10}), ls::reshape(first[ls::slice{0, 60}], {6, 10}));
  EXPECT_FALSE(ls::any(first == second));
  EXPECT_FALSE(ls::any(first == default_rng(6).random(100)));
}

TEST_P(Draws, AreTheSameInEveryRelease) {
  const auto rng = default_rng(42);
  EXPECT_SAME(rng.random(2, ls::float32), ls::asarray({0.63219666F, 0.21417838F}));
  EXPECT_SAME(rng.random(2), ls::asarray({0.3450209937845017, 0.9580604415691677}));
  EXPECT_SAME(rng.standard_normal(2, ls::float32), ls::asarray({1.0997821F, -0.6071085F}));
  EXPECT_SAME(rng.standard_normal(2), ls::asarray({0.45400284520163375, -0.45261782546022}));
}

TEST_P(Draws, GoOnFromAStateOfTheFirstRelease) {
  const std::string saved =
      R"({"bit_generator": "Philox4x32-10", "version": 1, "seed": 12345678901234567890, "draws": 7})";
  const auto rng = default_rng();
  rng.set_state(saved);
  EXPECT_EQ(rng.state(), saved);
  EXPECT_SAME(rng.random(2), ls::asarray({0.7720832183058556, 0.6053732794731645}));
}

TEST_P(Draws, TakeListsAndServeTheOldInterface) {
  const auto rng = default_rng(3);
  ls::random::seed(3);
  EXPECT_SAME(ls::random::rand({2, 3}), rng.random({2, 3}));
  EXPECT_SAME(ls::random::normal({1, 2}, 0), ls::asarray({1.0, 2.0}));
  EXPECT_THROW(static_cast<void>(rng.exponential({1, -1})), ls::value_error);
  EXPECT_SAME(ls::ndimage::maximum_filter(
                  rng.choice(3, 2, true, {0, 1, 0}), {3},
                  {.mode = ls::ndimage::boundary::constant, .cval = 5, .origin = 1, .output = ls::float32}),
              ls::asarray({5.0F, 5.0F}));
}

}  // namespace
