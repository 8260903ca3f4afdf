// `while_loop` and `repeat`.
#include "array/support.hpp"

namespace {

using namespace ls::testing;
using ls::array;
using ls::asarray;

using ExplicitLoops = compiled_on_each_device;
LOCKSTEP_ON_ARRAY_DEVICES(ExplicitLoops);

TEST_P(ExplicitLoops, KnowThePointsOfTheMandelbrotSet) {
  const array cx = asarray({0.0F, -0.5F, -1.0F, 2.5F, 1.0F}), cy = asarray({0.0F, 0.0F, 0.0F, 0.0F, 1.0F});
  const auto [x, y, n] = ls::while_loop(
      [](auto re, auto im, auto steps) { return (steps < 200) & (re * re + im * im <= 4); },
      [&](auto re, auto im, auto steps) { return std::tuple{re * re - im * im + cx, 2 * re * im + cy, steps + 1}; },
      std::tuple{ls::zeros_like(cx), ls::zeros_like(cx), 0});
  EXPECT_SAME(n, asarray<std::int64_t>({200, 200, 200, 1, 2}));
  EXPECT_SAME(x[ls::slice{3, 5}], asarray({2.5F, 1.0F}));  // as they were when they left
  EXPECT_SAME(y[ls::slice{3, 5}], asarray({0.0F, 3.0F}));
}

TEST_P(ExplicitLoops, Nest) {
  // The Collatz steps of all numbers up to each of these, added up.
  const auto [rest, total] = ls::while_loop(
      [](auto k, auto) { return k > 0; },
      [](auto k, auto sum) {
        const auto [one, steps] = ls::while_loop(
            [](auto n, auto) { return n != 1; },
            [](auto n, auto count) { return std::tuple{ls::where(n % 2 == 0, n >> 1, 3 * n + 1), count + 1}; },
            std::tuple{k, 0});
        return std::tuple{k - 1, sum + steps};
      },
      std::tuple{asarray({0, 1, 3, 7}), 0});
  EXPECT_SAME(total, asarray<std::int64_t>({0, 0, 8, 39}));
}

TEST_P(ExplicitLoops, KeepAValueThatIsComputedInTheMiddleOfAnIteration) {
  const flush_bound bound{256};
  // The sum keeps the body from being one kernel, and the chain is longer than the tape.
  const auto body = [](const array& x) {
    const array early = x + ls::sum(x);
    array late = x;
    for (int k = 0; k < 300; ++k) late = late + 1;
    return early - late + x;
  };
  const array start = asarray({1.0, 2.0, 3.0});
  EXPECT_SAME(ls::repeat(2, body, start), body(body(start)));
}

TEST_P(ExplicitLoops, DrawAnewOnEachIteration) {
  constexpr int size = 100'000;
  const auto rng = ls::random::default_rng(1);
  const auto [sum, count] = ls::while_loop(
      [](auto total, auto) { return total < 1; },
      [&](auto total, auto n) { return std::tuple{total + rng.random(size), n + 1}; }, std::tuple{ls::zeros(size), 0});
  EXPECT_NEAR(ls::mean(count).item<double>(), std::exp(1.0), 4 * std::sqrt(0.766 / size));
}

TEST_P(ExplicitLoops, DrawAsOftenOverNoElements) {
  const auto state_after = [](std::int64_t size) {
    const auto rng = ls::random::default_rng(4);
    const auto grow = [&](const ls::array& x) { return x + rng.random(size); };
    const auto walk = [&](const ls::array& x) {
      return ls::while_loop([](const ls::array& y) { return y < 3; }, grow, ls::repeat(2, grow, x));
    };
    EXPECT_EQ(ls::repeat(3, walk, ls::zeros(size)).size(), size);
    return rng.state();
  };
  EXPECT_EQ(state_after(0), state_after(2));
}

TEST_P(ExplicitLoops, RepeatEqualsThePlainLoop) {
  const auto check = [](auto body) {
    const auto first = ls::random::default_rng(2), second = ls::random::default_rng(2);
    array plain = ls::linspace(0, 1, 100);
    const array repeated = ls::repeat(60, [&](const array& x) { return body(x, first); }, plain);
    for (int iteration = 0; iteration < 60; ++iteration) plain = body(plain, second);
    EXPECT_SAME(repeated, plain);
    EXPECT_SAME(first.random(3), second.random(3));
  };
  check([](const array& x, const auto&) { return 3.9 * x * (1 - x); });
  check([](const array& x, const auto& rng) { return 0.9 * x + rng.standard_normal(100); });
  check([](const array& x, const auto&) { return x * x / ls::max(x) + x[ls::slice{{}, {}, -1}] * 0.1; });
}

TEST_P(ExplicitLoops, LeaveTheStartAlone) {
  const array start = asarray({1, 2});
  for (const int iterations : {0, 3}) {
    const array result = ls::repeat(iterations, [](const array& x) { return x += 1; }, start);
    result *= 2;
    EXPECT_SAME(result, asarray({2 + 2 * iterations, 4 + 2 * iterations}));
  }
  EXPECT_SAME(start, asarray({1, 2}));
}

TEST_P(ExplicitLoops, RefuseWhatTheyCannotDoAndGoOn) {
  const array start = ls::arange(4), outside = ls::zeros(4);
  const auto small = [](const array& x) { return x < 9; };
  array leaked;
  EXPECT_ERROR(ls::type_error, "comes back as float64, but starts as int64",
               ls::while_loop(small, [](auto x) { return x + 0.5; }, start));
  EXPECT_ERROR(ls::type_error, "array of booleans",
               ls::while_loop([](auto x) { return x; }, [](auto x) { return x; }, start));
  EXPECT_ERROR(ls::value_error, "its elements must be independent",
               ls::while_loop(small, [](auto x) { return x + ls::sum(x); }, start));
  EXPECT_ERROR(ls::value_error, "choose with ls::where",
               ls::repeat(2, [](const array& x) { return ls::any(x) ? x : -x; }, start));
  EXPECT_ERROR(ls::value_error, "cannot write an array from outside",
               ls::repeat(2, [&](auto x) { return outside += 1, x; }, start));
  EXPECT_ERROR(ls::value_error, "cannot be negative", ls::repeat(-1, [](auto x) { return x; }, start));
  EXPECT_SAME(ls::repeat(2, [&](auto x) { return leaked = x + 1; }, start), start + 2);
  EXPECT_ERROR(ls::value_error, "has no value outside it", leaked + 1);
}

}  // namespace
