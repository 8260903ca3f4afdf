// What random programs do not reach: faults on their way through loops and writes, and the state of the caller.
#include <lockstep/detail/late_errors.hpp>

#include "array/support.hpp"

#include <cfenv>
#include <cstdlib>

namespace {

using namespace ls::testing;
using ls::array;
using ls::asarray;

using Faults = compiled_on_each_device;
LOCKSTEP_ON_ARRAY_DEVICES(Faults);

TEST_P(Faults, ASearchThatRunsOffItsTableEnds) {
  const array table = asarray({1, 2, 3}), start = asarray({0, 1});
  const auto search = [&](const array& from) {
    return ls::while_loop([&](auto i) { return table[i] < 10; }, [](auto i) { return i + 1; }, from);
  };
  EXPECT_ERROR(ls::index_error, "index 3", ls::to_vector<int>(search(start)));

  const auto [place, seen] =
      ls::while_loop([](auto, auto seen) { return seen < 10; },
                     [&](auto i, auto) { return std::tuple{i + 1, table[i]}; }, std::tuple{start, start});
  EXPECT_ERROR(ls::index_error, "index 3", ls::to_vector<int>(place));

  const array nested = ls::while_loop([](auto i) { return i < 10; }, [&](auto i) { return search(i) % 2; }, start);
  EXPECT_ERROR(ls::index_error, "is outside axis 0", ls::to_vector<int>(nested));
}

TEST_P(Faults, ALoopThatChecksAndDrawsIsTheSameAsWithoutChecks) {
  const auto walk = [](auto step_at) {
    const auto rng = ls::random::default_rng(5);
    return ls::while_loop([](auto x) { return x < 9; }, [&](auto x) { return x + step_at(x) * rng.random(7); },
                          ls::zeros(7));
  };
  const array steps = ls::arange(1.0, 10.0);
  EXPECT_SAME(walk([&](const array& x) { return array{steps[ls::astype(x, ls::int32)]}; }),
              walk([](const array& x) { return ls::floor(x) + 1; }));
}

TEST_P(Faults, ALoopDoesNotSpoilWhatItStartedFrom) {
  const array kept = ls::eval(ls::ones(3)), table = ls::arange(3);
  const auto [same, bad] = ls::repeat(
      5, [&](auto a, auto i) { return std::tuple{a, table[i] + 1}; }, std::tuple{kept, ls::zeros(3, ls::int64)});
  EXPECT_ERROR(ls::index_error, "index 3", ls::to_vector<int>(bad));
  EXPECT_SAME(kept, ls::ones(3));
}

TEST_P(Faults, ABadUpdateChangesNothingAndThrowsOnce) {
  const array a = ls::ones(4);
  a[asarray({0, 9})] += 1;
  EXPECT_ERROR(ls::index_error, "index 9", ls::to_vector<int>(a));
  EXPECT_SAME(a, ls::ones(4));
  a[asarray({0, 1})] = a[asarray({0, 8})];
  for (int attempt = 0; attempt < 2; ++attempt) EXPECT_ERROR(ls::index_error, "index 8", ls::to_vector<int>(a));
}

TEST_P(Faults, AreLeftForTheEndOfTheProgramOnlyIfNobodyReadThem) {
  const array a = ls::ones(4), bad = asarray({0, 9});
  static_cast<void>(ls::detail::take_unread_errors());
  a[bad] = 2;
  EXPECT_ERROR(ls::index_error, "index 9", ls::to_vector<int>(a));
  EXPECT_TRUE(ls::detail::take_unread_errors().empty());

  static_cast<void>(a[bad]);
  const std::vector<std::exception_ptr> unread = ls::detail::take_unread_errors();
  ASSERT_EQ(unread.size(), 1);
  EXPECT_ERROR(ls::index_error, "index 9", std::rethrow_exception(unread[0]));
}

TEST_P(Faults, ATimeLoopChecksIndicesWhoseElementsItDoesNotKeep) {
  const array table = ls::arange(100.0), history = ls::eval(ls::zeros(60));
  array i = ls::eval(ls::arange(64));
  for (int step = 0; step < 60; ++step) {
    i = i + 1;
    history[step] = table[i][0];
  }
  EXPECT_ERROR(ls::index_error, "is outside axis 0", history[59].item<int>());
}

TEST_P(Faults, ASmallerInnerLoopIsCheckedForEachElementThatRuns) {
  const array table = asarray({0, 1, 2});
  const array found = ls::while_loop(
      [](auto i) { return i < 1; },
      [&](auto i) { return i + 1 + ls::repeat(5, [&](auto k) { return table[k] + 1; }, ls::zeros({}, ls::int32)); },
      asarray({5, 0}));
  EXPECT_ERROR(ls::index_error, "index 3", ls::to_vector<int>(found));
}

TEST_P(Faults, NameTheirCause) {
  EXPECT_ERROR(ls::index_error, "index 18446744073709551615",
               ls::to_vector<int>(ls::arange(3)[asarray({~std::uint64_t{0}})]));
  const auto clear = [](array x) {
    x[x > 1] = 0;
    return x;
  };
  EXPECT_ERROR(ls::value_error, "ls::where(mask, value, a)", ls::repeat(2, clear, ls::ones(3)));
}

using InnerDraws = compiled_on_each_device;
LOCKSTEP_ON_ARRAY_DEVICES(InnerDraws);

TEST_P(InnerDraws, OfALongRepeatAreThoseOfThePlainLoop) {
  const auto run = [](auto loop) {
    const auto rng = ls::random::default_rng(2);
    const auto step = [&](const array& x) { return x * rng.random(5) + rng.standard_normal({}); };
    const array end = loop(2, [&](const array& x) { return loop(1500, step, x); }, ls::zeros(5));
    return end + rng.random(5);
  };
  EXPECT_SAME(run([](int iterations, auto body, const array& x) { return ls::repeat(iterations, body, x); }),
              run([](int iterations, auto body, array x) {
                for (int iteration = 0; iteration < iterations; ++iteration) x = body(x);
                return x;
              }));
}

TEST_P(InnerDraws, StayALoopInsideAWhileLoop) {
  const auto run = [](int iterations, int times) {
    const auto rng = ls::random::default_rng(2);
    const auto body = [&](array x) {
      for (int k = 0; k < times; ++k) x = ls::repeat(iterations, [&](auto y) { return y + rng.random(3); }, x);
      return x;
    };
    return ls::while_loop([](auto x) { return x < 600; }, body, ls::zeros(3));
  };
  {
    const on_device oracle{ls::device{"reference"}};
    EXPECT_SAME(run(1000, 1), run(1, 1000));
  }
  EXPECT_TRUE(matches_reference([&] { return std::vector{run(1000, 1)}; }));
}

class Interpreter : public on_each_device {
  always_compile never_{false};
};
LOCKSTEP_ON_DEVICES(Interpreter, "reference", "cpu");

TEST_P(Interpreter, IgnoresTheCallersRoundingAndTraps) {
  const array a = asarray({3.0, 0.0});
  std::fesetround(FE_UPWARD);
  feenableexcept(FE_DIVBYZERO);
  const std::vector<double> found = ls::to_vector<double>(1 / a);
  const int rounding = std::fegetround();
  std::fesetenv(FE_DFL_ENV);
  EXPECT_EQ(found, (std::vector<double>{1.0 / 3, INFINITY}));
  EXPECT_EQ(rounding, FE_UPWARD);
}

TEST_P(Interpreter, ServesTheDestructorOfAGlobal) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  static constexpr auto largest = [] { return ls::max(ls::exp(ls::arange(3.0) * 0) * 7).item<int>(); };
  const auto leave = [] {
    static_cast<void>(largest());
    static_cast<void>(std::atexit([] { std::_Exit(largest()); }));
    std::exit(0);  // NOLINT(concurrency-mt-unsafe): what happens at exit is the subject
  };
  EXPECT_EXIT(leave(), ::testing::ExitedWithCode(7), "");
}

TEST(SmallWork, IsNotWhatDeeplyNestedLoopsDo) {
  const on_device cpu{ls::device{"cpu"}};
  const always_compile never{false};
  const auto inner = [](auto x) { return ls::repeat(1'000'000, [](auto y) { return y + 1; }, x); };
  const auto run = [&] { EXPECT_EQ(ls::repeat(3, inner, ls::zeros({}, ls::int16)).item<int>(), -14656); };
  EXPECT_EQ(counted(run).operations_interpreted, 0);
}

TEST(InterpretedWrite, FromTheSameArrayCostsOnlyTheSlice) {
  const on_device cpu{ls::device{"cpu"}};
  const always_compile never{false};
  constexpr std::int64_t size = 1 << 20;
  const array a = ls::eval(ls::arange(size));
  const ls::statistics counts = counted([&] { a[ls::slice{1, 4}] = a[ls::slice{0, 3}]; });
  EXPECT_LT(counts.peak_bytes_in_use, counts.bytes_in_use + size);
  EXPECT_SAME(a[ls::slice{0, 5}], asarray<std::int64_t>({0, 0, 1, 2, 4}));
}

}  // namespace
