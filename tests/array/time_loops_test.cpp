// Plain C++ loops, which must be found on the tape.
#include "array/support.hpp"

#include <functional>

namespace {

using namespace ls::testing;
using ls::array;
using arrays = std::vector<array>;

using TimeLoops = compiled_on_each_device;
LOCKSTEP_ON_COMPILING_DEVICES(TimeLoops);

array start(int seed, std::int64_t size = 1000) {
  return ls::eval(ls::random::default_rng(seed).random(size, ls::float32));
}

void kick_and_drift(array& x, array& v, double dt = 0.01) {
  v -= ls::sin(x) * dt;
  x = x + v * dt;
}

/// Loops of about `steps` steps that should each run inside one kernel.
const std::map<std::string, std::function<arrays(int steps)>> loops{
    {"pendulum",
     [](int steps) {
       array x = start(1), v = start(2);
       for (int step = 0; step < steps; ++step) kick_and_drift(x, v);
       return arrays{x, v};
     }},
    {"a force that changes with time",
     [](int steps) {
       array x = start(1), v = start(2);
       for (int step = 0; step < steps; ++step) {
         v += ls::cos(0.1 * step) * 0.01;
         kick_and_drift(x, v, 0.01 / (1 + step));
       }
       return arrays{x, v};
     }},
    {"two time levels",
     [](int steps) {
       array older = start(1), now = start(2);
       const array stiffness = start(3);
       for (int step = 0; step < steps; ++step) older = std::exchange(now, 2 * now - older - stiffness * now);
       return arrays{now};
     }},
    {"noise, and walls by mask",
     [](int steps) {
       const auto rng = ls::random::default_rng(4);
       array x = start(1), hits = ls::eval(ls::zeros(1000, ls::int32));
       for (int step = 0; step < steps; ++step) {
         x += rng.standard_normal(1000, ls::float32) * 0.1;
         hits += x < 0;
         x = ls::where(x < 0, -x, x);
       }
       return arrays{x, hits};
     }},
    {"walls by assignment to a mask",
     [](int steps) {
       const array x = start(1), v = start(2);
       for (int step = 0; step < steps; ++step) {
         x += 0.01 * v;
         const array out = (x < 0) | (x > 1);
         v[out] *= -0.9;
         x[out] = x[out] + 0.02 * v[out];
         v[v < -0.5] = -0.5;
       }
       return arrays{x, v};
     }},
    {"a history, and a tabulated drive",
     [](int steps) {
       array x = start(1), v = start(2);
       const array history = ls::eval(ls::zeros({steps, 1000}, ls::float32)), drive = start(3, steps);
       for (int step = 0; step < steps; ++step) {
         v += drive[step] * 0.01;
         kick_and_drift(x, v);
         history[step] = x;
       }
       return arrays{history};
     }},
    {"two species",
     [](int steps) {
       array x = start(1), v = start(2), ion_x = start(3, 77), ion_v = start(4, 77);
       for (int step = 0; step < steps; ++step) {
         kick_and_drift(x, v);
         kick_and_drift(ion_x, ion_v, 0.001);
       }
       return arrays{x, ion_x};
     }},
    {"the paths of a few particles",
     [](int steps) {
       const auto rng = ls::random::default_rng(4);
       array x = start(1), v = start(2);
       const array paths = ls::eval(ls::zeros({steps, 10})), speed = ls::eval(ls::zeros(steps));
       for (int step = 0; step < steps; ++step) {
         v += rng.random(1000, ls::float32) * 0.01;
         kick_and_drift(x, v);
         paths[step] = x[ls::slice{3, ls::end, 100}];
         speed[step] = ls::abs(v[-1]);
       }
       return arrays{paths, speed, x};
     }},
    {"substeps",
     [](int steps) {
       array x = start(1), v = start(2);
       for (int step = 0; step < steps / 5; ++step) {
         for (int sub = 0; sub < 5; ++sub) kick_and_drift(x, v);
         v *= 0.999;
       }
       return arrays{x, v};
     }},
};

TEST_P(TimeLoops, GiveTheBitsOfStepByStep) {
  for (const auto& [name, loop] : loops) EXPECT_TRUE(matches_reference([&] { return loop(400); })) << name;
}

TEST_P(TimeLoops, RunInsideOneKernel) {
  for (const auto& [name, loop] : loops)
    EXPECT_LE(counted([&] { return ls::eval(loop(3000)[0]); }).launches, 3000 / 25) << name;
}

TEST_P(TimeLoops, CompileNothingForMoreStepsOrAnotherFlushBound) {
  for (const auto& [name, loop] : loops) {
    ls::eval(loop(500)[0]);
    for (const int bound : {256, 1000, 16384, 1 << 20})
      for (const int steps : {100, 505, 1230, 6000}) {
        const flush_bound changed{bound};
        EXPECT_EQ(counted([&] { ls::eval(loop(steps)[0]); }).kernels_loaded, 0)
            << name << ", " << steps << " steps, bound " << bound;
      }
  }
}

TEST_P(TimeLoops, CompileNothingForAnotherReadInterval) {
  const auto run = [](int steps, int interval) {
    array x = start(1), v = start(2);
    std::vector<double> energies;
    for (int step = 1; step <= steps; ++step) {
      kick_and_drift(x, v);
      if (step % interval == 0) energies.push_back(ls::mean(v * v / 2 - ls::cos(x)).item<double>());
    }
    return arrays{ls::asarray(energies)};
  };
  EXPECT_TRUE(matches_reference([&] { return run(300, 100); }));
  for (const int interval : {17, 100, 333, 2500}) {
    const ls::statistics counts = counted([&] { run(10 * interval, interval); });
    EXPECT_EQ(counts.kernels_loaded, 0) << interval;
    EXPECT_LE(counts.launches, 2 + 10 * (3 + interval / 50)) << interval;
  }
}

TEST_P(TimeLoops, CompileNothingForOtherCountsInANest) {
  const auto run = [](int outer, int inner) {
    array x = start(1), v = start(2);
    arrays kept;
    for (int i = 0; i < outer; ++i) {
      for (int j = 0; j < inner; ++j) kick_and_drift(x, v);
      kept.push_back(ls::sum(x));
      v *= 0.99;
    }
    kept.push_back(ls::eval(v));
    return kept;
  };
  EXPECT_TRUE(matches_reference([&] { return run(30, 100); }));
  std::int64_t loaded = 0;
  for (const auto& [outer, inner] : {std::pair{7, 100}, {100, 70}, {300, 123}, {3, 9000}, {50, 1000}})
    loaded += counted([&] { run(outer, inner); }).kernels_loaded;
  EXPECT_EQ(loaded, 0);
}

TEST_P(TimeLoops, MayHaveNoStateButAHistory) {
  const array history = ls::zeros({100, 8}), row = ls::arange(8, ls::float64);
  for (int step = 0; step < 100; ++step) history[step] = row * step;
  EXPECT_SAME(history, ls::arange(100)(ls::all, ls::newaxis) * row);
}

TEST_P(TimeLoops, UseNoMoreMemoryThanTheirState) {
  constexpr std::int64_t size = 100'000;
  const std::int64_t before = ls::stats().bytes_in_use;
  array x = start(1, size), v = start(2, size);
  const ls::statistics counts = counted([&] {
    for (int step = 0; step < 5000; ++step) kick_and_drift(x, v);
  });
  EXPECT_LT(counts.peak_bytes_in_use - before, 2 * size * 4 * 11 / 10);
}

TEST_P(TimeLoops, TakeVectorsApart) {
  const auto run = [](int steps) {
    array x = ls::reshape(start(1, 900), {300, 3}), v = ls::reshape(start(2, 900), {300, 3});
    const array field = start(3, 3), path = ls::eval(ls::zeros({steps, 3}, ls::float32));
    for (int step = 0; step < steps; ++step) {
      v += 0.01 * (ls::cross(v, field) - x / ls::sqrt(ls::sum(x * x, 1, true)));
      v(ls::all, 2) -= 0.001;
      x += 0.01 * v;
      path[step] = x[7];
    }
    return arrays{ls::eval(x), v, path};
  };
  EXPECT_TRUE(matches_reference([&] { return run(500); }));
  const ls::statistics counts = counted([&] { run(3000); });
  EXPECT_LE(counts.launches, 3000 / 10);
  EXPECT_EQ(counts.kernels_loaded, 0);
}

TEST_P(TimeLoops, KeepComponentsApartThatAreRolledByNothing) {
  EXPECT_TRUE(matches_reference([] {
    const array u = ls::reshape(start(1, 3000), {3, 1000});
    for (int step = 0; step < 30; ++step) u[0] += ls::roll(u, {0, 1}, {0, 1})[2];
    return arrays{u};
  }));
}

TEST_P(TimeLoops, OfVectorsNeedTwiceTheirState) {
  constexpr std::int64_t size = 300'000;
  const std::int64_t before = ls::stats().bytes_in_use;
  const array v = ls::reshape(start(1, size), {size / 3, 3}), field = start(2, 3);
  const ls::statistics counts = counted([&] {
    for (int step = 0; step < 1000; ++step) v += 0.01 * ls::cross(v, field);
  });
  EXPECT_LT(counts.peak_bytes_in_use - before, 2 * size * 4 * 11 / 10);
}

TEST_P(TimeLoops, ThatFitNoOneKernelStillCompileFew) {
  const auto run = [](int steps) {
    const array u = start(1);
    const ls::slice inner{1, -1};
    for (int step = 0; step < steps; ++step) {
      u[inner] += 0.2 * (u[ls::slice{2, ls::end}] + u[ls::slice{0, -2}] - 2 * u[inner]);
      u -= ls::mean(u) * 0.01;
    }
    return arrays{ls::eval(u)};
  };
  EXPECT_TRUE(matches_reference([&] { return run(200); }));
  for (const int steps : {51, 3000}) EXPECT_EQ(counted([&] { run(steps); }).kernels_loaded, 0) << steps;
}

TEST(LargeWork, IsCompiledOnceTheDeviceHasBeenWaitedFor) {
  const on_device cpu{ls::device{"cpu"}};
  const array a = ls::asarray(std::vector<float>(5'000'000, 2));
  const auto once = [&] { EXPECT_EQ(ls::max(a - 3).item<int>(), -1); };
  once();
  EXPECT_EQ(counted(once).operations_interpreted, 0);
}

TEST(SmallWork, IsInterpretedOnTheCpuUntilItRepeats) {
  const on_device cpu{ls::device{"cpu"}};
  const array a = ls::asarray(std::vector<float>(5000, 2));
  const auto once = [&] { EXPECT_EQ(ls::sum(ls::cbrt(a * 4) + 1).item<double>(), 15000); };
  EXPECT_EQ(counted(once).kernels_loaded, 0);
  for (int iteration = 0; iteration < 5000; ++iteration) once();
  EXPECT_EQ(counted(once).operations_interpreted, 0);
}

}  // namespace
