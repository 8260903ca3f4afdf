// Loops whose host reads a number in every step: their flushes are reused, they run ahead, and they store only what
// is read.
#include "array/chooser.hpp"
#include "array/model_devices.hpp"
#include "array/support.hpp"

#include <lockstep/array/sharing.hpp>

namespace {

using namespace ls::testing;
using ls::array;

/// The smallest float64 array whose store is worth leaving out, and a little more.
constexpr std::int64_t deferrable = 8200;

/// A wave, written as a script would have it, with its temporary still named.
struct wave {
  explicit wave(std::int64_t size) : u(ls::eval(ls::arange(size) % 7 * 0.125)), past(u), source(ls::eval(u * 0.5)) {}

  double step() {
    curvature = ls::roll(u, 1) + ls::roll(u, -1) - 2 * u;
    const array next = 2 * u - past + speed * curvature + gain * source;
    past = std::exchange(u, next);
    energy = ls::sum(u * u);
    return (energy * 0.5).item<double>();
  }

  array u, past, source, curvature, energy;
  double speed = 0.25, gain = 0.001;
};

/// Runs a wave, with all that can come between two of its steps. Notes each value that it reads.
class interrupted_wave : chooser {
public:
  interrupted_wave(std::uint64_t seed, std::int64_t size) : chooser(seed), size_(size), wave_(size) {}

  std::vector<array> run(int steps) && {
    for (int step = 0; step < steps; ++step) {
      note(wave_.step());
      if (keeps_results_) kept_.push_back(chance(2) ? wave_.energy : wave_.u);
      if (chance(12)) look();
      if (chance(30)) interrupt();
    }
    kept_.insert(kept_.end(), {wave_.u, wave_.past, wave_.curvature, ls::asarray(numbers_)});
    return std::move(kept_);
  }

private:
  void note(double number) { numbers_.push_back(number); }

  /// These leave the loop as it is.
  void look() {
    switch (below(4)) {
      case 0: return note(wave_.energy.item<double>());
      case 1: return note(ls::to_vector<double>(wave_.past)[1]);
      case 2: return note(ls::to_vector<double>(chance(4) ? wave_.curvature : wave_.u)[2]);
      default: keeps_results_ = chance(3);
    }
  }

  void interrupt() {
    switch (below(11)) {
      case 0: wave_.speed = pick<double>({0.25, 0.125, 2, wave_.gain}); return;
      case 1: wave_.u[3] = 0.5; return;
      case 2: wave_.source[5] = below(4); return;
      case 3: wave_.past = ls::copy(wave_.u); return;
      case 4: wave_.u = ls::asarray(std::vector<double>(size_, below(3))); return;
      case 5: wave_.source = ls::eval(draws_.random({size_})); return;
      case 6: return note(ls::max(wave_.curvature).item<double>());
      case 7: return ls::default_device().release_memory();
      case 8: return ls::synchronize();
      case 9: return write_from_outside(chance(2) ? wave_.source : wave_.u);
      default: EXPECT_THROW(static_cast<void>(ls::take(wave_.u, ls::asarray({size_})).item<double>()), ls::index_error);
    }
  }

  /// Only the host's memory can be written from here. The others get the same value in the usual way.
  static void write_from_outside(array& target) {
    if (target.device().is_accelerator())
      target[0] = 3.0;
    else
      *static_cast<double*>(ls::share(target).first) = 3.0;
    target = ls::eval(ls::copy(target));
  }

  std::int64_t size_;
  wave wave_;
  ls::random::generator draws_ = ls::random::default_rng(1);
  bool keeps_results_ = false;
  std::vector<array> kept_;
  std::vector<double> numbers_;
};

void expect_interruptions_to_change_nothing(std::int64_t size, int steps) {
  const std::uint64_t first = from_environment("LOCKSTEP_TEST_SEED", 0);
  for (std::uint64_t seed = first; seed < first + from_environment("LOCKSTEP_TEST_PROGRAMS", 2); ++seed)
    EXPECT_TRUE(matches_reference([&] { return interrupted_wave{seed, size}.run(steps); })) << "with seed " << seed;
}

/// How many of so many steps launch nothing.
int steps_taken_from_ahead(wave& running, int steps) {
  int taken = 0;
  for (; steps > 0; --steps) {
    const std::int64_t before = ls::stats().launches;
    running.step();
    taken += ls::stats().launches == before ? 1 : 0;
  }
  return taken;
}

void expect_to_run_ahead() {
  wave running{301};
  steps_taken_from_ahead(running, 40);
  EXPECT_GE(steps_taken_from_ahead(running, 62), 58);
}

using Steps = compiled_on_each_device;
LOCKSTEP_ON_DEVICES(Steps, "cpu", "cuda");

TEST_P(Steps, MayBeInterruptedAnywhere) { expect_interruptions_to_change_nothing(deferrable, 400); }

TEST_P(Steps, TakeNewNumbersAndDoNotRelyOnOnesThatWereEqual) {
  EXPECT_TRUE(matches_reference([] {
    const array x = ls::eval(ls::arange(1.0, 40.0));
    std::vector<double> totals;
    for (int step = 0; step < 12; ++step) {
      const double a = step + 1, b = step < 5 || step == 9 ? a : 0.5 * step, c = step < 7 ? 2 : 3;
      totals.push_back((ls::sum(x * a) + ls::sum(x * b) * c).item<double>());
    }
    return std::vector{ls::asarray(totals)};
  }));
}

TEST_P(Steps, TakeNewRowsOfNumbersForALoopInside) {
  EXPECT_TRUE(matches_reference([] {
    array x = ls::eval(ls::arange(1.0, 40.0));
    std::vector<double> totals;
    for (int step = 0; step < 10; ++step) {
      // The row is constant in one step, and has repeated values in another.
      for (int i = 0; i < 30; ++i) x = x * 0.5 + (step == 6 ? 1.0 : step == 4 ? i % 3 : step + 0.01 * i);
      totals.push_back(ls::sum(x).item<double>());
    }
    return std::vector{ls::asarray(totals)};
  }));
}

TEST_P(Steps, MayReadAndWriteSlicesThatMove) {
  EXPECT_TRUE(matches_reference([] {
    constexpr int steps = 40;
    const array drive = ls::eval(ls::arange(steps) * 0.25);
    array x = ls::eval(ls::arange(8.0)), rows = ls::eval(ls::zeros({steps, 8})), totals = ls::eval(ls::zeros(steps));
    for (int step = 0; step < steps; ++step) {
      // In some steps these are the same row, or the first.
      const int other = step * 7 % 12;
      x = x * 0.5 + drive[step] + rows[other];
      rows[step] += x;
      rows[other] = rows[step] - 1;
      totals[step] = ls::sum(rows[other]);
      static_cast<void>(ls::max(x).item<double>());
    }
    return std::vector{x, rows, totals};
  }));
}

TEST_P(Steps, StoreNoArrayThatIsNeverRead) {
  wave running{deferrable + 1};  // a step that no other test has taught it about
  for (int step = 0; step < 6; ++step) running.step();
  const std::size_t before = device().memory_in_use();
  ls::synchronize();  // computes all that is still named
  EXPECT_EQ(device().memory_in_use(), before + (deferrable + 1) * sizeof(double));
}

TEST_P(Steps, KeepASmallWriteInPlace) {
  array u = ls::eval(ls::zeros(deferrable, ls::float64)), doubled;
  const auto step = [&] {
    doubled = u * 2;
    u[7] += 1;
    static_cast<void>(ls::sum(u).item<double>());
  };
  const auto steps = [&] {
    for (int k = 0; k < 8; ++k) step();
  };
  EXPECT_EQ(counted(steps).bytes_on_device, 0);
}

TEST_P(Steps, ACopySharesTheMemoryOfItsOriginalUntilOneIsWritten) {
  array original = ls::asarray({1.0, 2.0, 3.0}), same;
  const ls::statistics copying = counted([&] { same = ls::copy(original); });
  EXPECT_EQ(copying.launches + copying.bytes_on_device, 0);
  const array third = ls::eval(ls::copy(original));
  original[0] = 7;
  same[1] = 8;
  EXPECT_SAME(original, ls::asarray({7.0, 2.0, 3.0}));
  EXPECT_SAME(same, ls::asarray({1.0, 8.0, 3.0}));
  EXPECT_SAME(third, ls::asarray({1.0, 2.0, 3.0}));
}

using StepsOnAGpu = on_each_device;
LOCKSTEP_ON_DEVICES(StepsOnAGpu, "cuda", "opencl");

TEST_P(StepsOnAGpu, RunAhead) { expect_to_run_ahead(); }

class StepsOnAnEmulatedGpu : public ::testing::Test {
  on_device gpu_{emulated_gpu()};
};

TEST_F(StepsOnAnEmulatedGpu, RunAhead) { expect_to_run_ahead(); }
TEST_F(StepsOnAnEmulatedGpu, MayBeInterruptedAnywhere) { expect_interruptions_to_change_nothing(deferrable, 250); }

TEST_F(StepsOnAnEmulatedGpu, GiveUpTheirSpareBuffersWhenMemoryIsFull) {
  constexpr std::size_t limit = 256 << 10;
  const ls::device gpu = emulated_gpu();
  EXPECT_TRUE(matches_reference([&] {
    wave running{302};
    gpu.set_memory_limit(limit);
    steps_taken_from_ahead(running, 40);
    const std::size_t with_spares = gpu.memory_in_use();
    if (ls::default_device() == gpu) {
      EXPECT_GT(with_spares, limit / 2);
    }
    // There is then no room to start again.
    const array large = ls::asarray(std::vector<std::uint8_t>(limit * 3 / 4));
    steps_taken_from_ahead(running, 40);
    gpu.set_memory_limit(0);
    return std::vector{running.u};
  }));
}

TEST_F(StepsOnAnEmulatedGpu, StopRunningAheadInLoopsThatEndSoon) {
  const auto solve = [] {
    wave running{303};
    for (int step = 0; step < 20; ++step) running.step();
  };
  const std::int64_t first = counted(solve).launches;
  EXPECT_LT(counted(solve).launches, first);
}

}  // namespace
