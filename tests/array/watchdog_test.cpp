// Under a watchdog, loops and grids are cut into short launches, which must not change a result.
#include "array/model_devices.hpp"
#include "array/support.hpp"

namespace {

using namespace ls::testing;
using ls::array;
using ls::asarray;

/// Its float64 is so slow that a launch has room for about a hundred such operations on each element.
class Watchdog : public ::testing::Test {
protected:
  template <class Program>
  static void expect_sliced(Program program, int least_launches) {
    EXPECT_GE(counted([&] { EXPECT_TRUE(matches_reference(program)); }).launches, least_launches);
  }

  on_device gpu_{emulated_desktop_gpu()};
};

array collatz_steps(const array& start) {
  return std::get<1>(
      ls::while_loop([](auto n, auto) { return n != 1; },
                     [](auto n, auto steps) { return std::tuple{ls::where(n % 2 == 0, n / 2, 3 * n + 1), steps + 1}; },
                     std::tuple{start, 0}));
}

array sines(const array& x, int count) {
  return ls::repeat(count, [](auto y) { return ls::sin(y) + 0.25; }, x);
}

TEST_F(Watchdog, AWhileLoopGoesOnWhereItStopped) {
  EXPECT_SAME(collatz_steps(asarray({1.0, 6.0, 27.0})), asarray<std::int64_t>({0, 8, 111}));
  expect_sliced([] { return std::vector{collatz_steps(ls::arange(1.0, 40.0))}; }, 20);
}

TEST_F(Watchdog, AShortWhileLoopIsOneSlice) {
  const array start = asarray({1.0F, 6.0F, 27.0F});
  EXPECT_LE(counted([&] { ls::eval(collatz_steps(start)); }).launches, 3);  // with the count of unfinished elements
}

TEST_F(Watchdog, DrawsOfAnInnerLoopGoOnWhereItStopped) {
  expect_sliced(
      [] {
        const auto rng = ls::random::default_rng(5);
        const auto shaken = [&](const array& x) { return x + 0.01 * rng.random(8); };
        const auto body = [&](const array& x) { return ls::repeat(70, shaken, x); };
        return std::vector{ls::while_loop([](auto x) { return x < 1; }, body, ls::linspace(0, 1, 8))};
      },
      10);
}

TEST_F(Watchdog, DrawsDoNotDependOnTheSlices) {
  expect_sliced(
      [] {
        const auto rng = ls::random::default_rng(3);
        const auto [x, n] = ls::while_loop(
            [](auto place, auto) { return place < 12; },
            [&](auto place, auto steps) { return std::tuple{place + rng.gamma(0.7, 1.0, {9}), steps + 1}; },
            std::tuple{ls::zeros(9), 0});
        return std::vector{x, n, rng.random({3})};
      },
      20);
}

TEST_F(Watchdog, ALaunchCanStopInsideInnerLoops) {
  expect_sliced(
      [] {
        const array scale = ls::linspace(1, 2, 2)(ls::all, ls::newaxis);
        const auto [rest, total] =
            ls::while_loop([](auto k, auto) { return collatz_steps(k) != 0; },
                           [&](auto k, auto sum) {
                             const array inner =
                                 ls::repeat(2, [&](auto x) { return sines(x * scale, 3) + collatz_steps(k + 4); }, sum);
                             return std::tuple{k - 1, inner + collatz_steps(k - 1)};
                           },
                           std::tuple{asarray({1.0, 3.0, 7.0}), ls::zeros({2, 3})});
        return std::vector{rest, total};
      },
      50);
}

TEST_F(Watchdog, ARepeatKeepsTheShapesOfItsState) {
  expect_sliced(
      [] {
        const auto step = [](auto x, auto row, auto time) {
          return std::tuple{x + row * collatz_steps(time + 20), sines(row, 5), time + 1};
        };
        const auto [x, row, time] = ls::repeat(9, step, std::tuple{ls::zeros({2, 3}), ls::linspace(0, 1, 3), 0.0});
        return std::vector{x, row, time};
      },
      30);
}

TEST_F(Watchdog, InnerLoopsOfOtherRepeatsAreSlicedOnTheirOwn) {
  const auto writes_a_column = [](array x) {
    x(ls::all, 0) = sines(x(ls::all, 0), 40) + collatz_steps(x(ls::all, 1));
    return x;
  };
  expect_sliced([&] { return std::vector{ls::repeat(2, writes_a_column, ls::full({3, 2}, 27.0))}; }, 50);
  const auto reduces = [](auto x) { return sines(x, 80) + ls::sum(x); };
  expect_sliced([&] { return std::vector{ls::repeat(2, reduces, ls::linspace(0, 1, 5))}; }, 20);
}

TEST_F(Watchdog, AnUnfinishedInnerLoopFailsNoCheck) {
  const auto look_up = [](double start) {
    const array table = ls::arange(4.0);
    const auto halve = [&](auto k, auto sum) {
      const array small = ls::while_loop([](auto x) { return x > 3; }, [](auto x) { return x / 1.1; }, k * 1e9);
      return std::tuple{k - 1, sum + table(ls::astype(small + start, ls::int64))};
    };
    return std::get<1>(ls::while_loop([](auto k, auto) { return k > 0; }, halve, std::tuple{asarray({2.0, 1.0}), 0.0}));
  };
  expect_sliced([&] { return std::vector{look_up(0)}; }, 20);
  const array wrong = look_up(10);
  EXPECT_ERROR(ls::index_error, "12", ls::to_vector<double>(wrong));
}

TEST_F(Watchdog, ALargeGridIsLaunchedInParts) {
  const array x = ls::eval(ls::linspace(0, 1, 150));
  const auto pairs = [](const array& a) { return ls::sin(a(ls::all, ls::newaxis) - a); };
  const auto program = [&] {
    const array a = ls::to_device(x, ls::default_device());
    return std::vector{ls::sum(pairs(a), 0), ls::sum(pairs(a + 1)), pairs(a + 2)};
  };
  EXPECT_TRUE(matches_reference(program));
  EXPECT_GT(counted([&] { ls::eval(pairs(x)); }).launches, 3);
}

}  // namespace
