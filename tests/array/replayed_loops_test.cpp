// Loops that fit no one kernel: `repeat` keeps them as loops, and command lists run their iterations.
#include "array/model_devices.hpp"
#include "array/support.hpp"

namespace {

using namespace ls::testing;
using ls::array;
using arrays = std::vector<array>;
using generator = ls::random::generator;

class ReplayedLoops : public compiled_on_each_device {
protected:
  /// For counts that end at each place in a cycle of buffers, and before and after the first command list.
  template <class Body>
  static void expect_plain_result(Body body, const std::function<arrays()>& start,
                                  const std::vector<int>& counts = {5, 26, 399, 400, 401}) {
    for (const int iterations : counts) {
      const generator ours = ls::random::default_rng(3);
      arrays found = ls::repeat(iterations, [&](const arrays& state) { return body(state, ours); }, start());
      found.push_back(ours.random(2));

      const on_device oracle{ls::device{"reference"}};
      const generator theirs = ls::random::default_rng(3);
      arrays expected = start();
      for (int step = 0; step < iterations; ++step) expected = body(expected, theirs);
      expected.push_back(theirs.random(2));
      for (std::size_t k = 0; k < expected.size(); ++k) EXPECT_SAME(found[k], expected[k]) << iterations << ", " << k;
    }
  }

  static arrays ramps(int count) {
    arrays made;
    for (int k = 1; k <= count; ++k) made.push_back(ls::linspace(1, 1 + k, 64));
    return made;
  }
};
LOCKSTEP_ON_DEVICES(ReplayedLoops, "reference", "cpu", "cuda");

array normalised(const array& x) { return (ls::flip(x) + 0.01 * x) / ls::sum(x) + 0.5; }

TEST_P(ReplayedLoops, WithAReduction) {
  expect_plain_result([](const arrays& s, const generator&) { return arrays{normalised(s[0])}; },
                      [] { return ramps(1); });
}

TEST_P(ReplayedLoops, WithDrawsAndAScan) {
  expect_plain_result([](const arrays& s,
                         const generator& rng) { return arrays{normalised(s[0] + rng.random(64)), s[1] * 0.5 + s[0]}; },
                      [] { return ramps(2); });
  expect_plain_result(
      [](const arrays& s, const generator& rng) { return arrays{ls::cumsum(s[0]) / 70 + rng.random(64)}; },
      [] { return ramps(1); });
}

TEST_P(ReplayedLoops, WithVariablesThatAreKeptSwappedOrNeverRead) {
  const auto body = [](const arrays& s, const generator& rng) {
    const array next = normalised(s[0] * s[1] + s[2] + rng.random(64));
    return arrays{next, s[1], s[3], s[2], next - s[0], s[0]};
  };
  expect_plain_result(body, [] { return ramps(6); });
}

TEST_P(ReplayedLoops, WithAnInnerLoopThatDraws) {
  const auto body = [](const arrays& s, const generator& rng) {
    const auto inner = [&](const array& x) { return normalised(x + rng.random(64)); };
    return arrays{ls::repeat(9, inner, s[0]) * 1.01};
  };
  expect_plain_result(body, [] { return ramps(1); });
}

TEST_P(ReplayedLoops, WithAPlainLoopInside) {
  for (const bool draws_inside : {false, true}) {
    const auto body = [&](const arrays& s, const generator& rng) {
      array x = s[0] + rng.random(64);
      for (int k = 0; k < 130; ++k) x = draws_inside ? x * 0.9 + rng.random(64) : x * 0.9 + 0.001 * k;
      return arrays{normalised(x)};
    };
    expect_plain_result(body, [] { return ramps(1); }, {5, 40});
  }
}

TEST_P(ReplayedLoops, KeepTheLoopsInsideThemInOneKernelEach) {
  if (device().api() == "reference") GTEST_SKIP() << "it launches no kernels";
  const arrays start{ls::eval(ls::linspace(0, 1, 100)), ls::eval(ls::linspace(0, 1, 37))};
  const auto decay = [](const arrays& s) { return arrays{s[0] * 0.999 + 0.001, s[1] * 0.998 + 0.002}; };
  for (const bool is_explicit : {true, false}) {
    const auto body = [&](arrays s) {
      if (is_explicit) s = ls::repeat(300, decay, s);
      for (int k = 0; k < 300 && !is_explicit; ++k) s = decay(s);
      return arrays{s[0] / ls::sum(s[1]), s[1]};
    };
    EXPECT_LE(counted([&] { ls::eval(ls::repeat(20, body, start)[0]); }).launches, 20 * 4) << is_explicit;
  }
}

TEST_P(ReplayedLoops, PassAFaultOnWithItsVariable) {
  const array good = ls::arange(2.0), bad = ls::take(good, ls::asarray({1, 9}));
  const auto swapped = [](const arrays& s) { return arrays{s[1], s[0], normalised(s[2])}; };
  const arrays end = ls::repeat(1000, swapped, arrays{good, bad, ramps(1)[0]});
  EXPECT_SAME(end[0], good);
  EXPECT_ERROR(ls::index_error, "9", ls::to_vector<double>(end[1]));
}

TEST_P(ReplayedLoops, WithANoisyStencil) {
  const auto body = [](const arrays& s, const generator& rng) {
    return arrays{0.25 * (ls::roll(s[0], 1) + ls::roll(s[0], -1)) + 0.5 * s[0] + rng.standard_normal(3000)};
  };
  expect_plain_result(body, [] { return arrays{ls::linspace(0, 1, 3000)}; });
}

TEST_P(ReplayedLoops, LeaveTheStartToTheCaller) {
  const arrays start = ramps(3);
  const arrays swapped = ls::repeat(50, [](const arrays& s) { return arrays{s[1], s[0], normalised(s[2])}; }, start);
  const ls::shared_elements lent = ls::share(start[0]);
  start[0] += 1;
  EXPECT_SAME(swapped[0], ramps(1)[0]);
}

TEST_P(ReplayedLoops, SpoilOnlyWhatFollowsFromAFailedCheck) {
  const array table = ls::arange(4.0), outside = ls::asarray({1, 9});
  const auto body = [&](const arrays& s) {
    return arrays{s[0] + ls::sum(ls::take(table + s[0], outside)), normalised(s[1])};
  };
  const arrays end = ls::repeat(40, body, arrays{ls::zeros({}), ramps(1)[0]});
  EXPECT_NO_THROW(static_cast<void>(ls::to_vector<double>(end[1])));
  EXPECT_ERROR(ls::index_error, "9", end[0].item<double>());
}

TEST(ReplayedLoop, RunsEveryIterationOnAnEmulatedGpu) {
  const on_device gpu{emulated_gpu()};
  const always_compile always{true};
  const auto accumulate = [](const array& x) { return x + normalised(x); };
  EXPECT_TRUE(matches_reference([&] { return arrays{ls::repeat(200, accumulate, ls::linspace(1, 2, 64))}; }));
}

TEST(ReplayedLoop, IsRecordedOnce) {
  const on_device cpu{ls::device{"cpu"}};
  const always_compile always{true};
  const array start = ls::asarray(std::vector<double>(64, 1));
  ::testing::internal::CaptureStderr();
  ls::set_dump("ir");
  ls::eval(ls::repeat(10'000, normalised, start));
  ls::set_dump("");
  const std::string text = ::testing::internal::GetCapturedStderr();
  EXPECT_EQ(text.find("lockstep: after"), text.rfind("lockstep: after")) << "it was flushed in pieces";
  EXPECT_EQ(text.find("= sum("), text.rfind("= sum(")) << text;
  EXPECT_PRED_FORMAT2(::testing::IsSubstring, "state 1, replayed", text);
}

}  // namespace
