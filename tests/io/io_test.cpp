#include <lockstep/io.hpp>

#include "array/support.hpp"
#include "os/files.hpp"

#include <csignal>
#include <filesystem>
#include <thread>

namespace {

namespace fs = std::filesystem;
using ls::testing::counted;

class Files : public ls::testing::on_each_device {
protected:
  [[nodiscard]] std::string path(const char* name) const { return folder_.path() / name; }

  /// Noise, a bar that an outside view writes, and particles that get lost. Returns all that it computes.
  static std::vector<ls::array> simulate(const std::string& file, std::int64_t steps) {
    ls::random::seed(5);
    const auto rng = ls::random::default_rng(7);
    const ls::array start = ls::linspace(0, 1, 9);
    ls::array rebound = start, written = ls::zeros(9, ls::float32), particles = rng.random(50);
    const ls::array inside = written[ls::slice(1, -1)];
    double time = 0;
    std::int64_t lost = 0;
    ls::checkpoint run{file,
                       {{"rebound", rebound},
                        {"written", written},
                        {"particles", particles},
                        {"rng", rng},
                        {"time", time},
                        {"lost", lost}}};
    for (const auto step : run.steps(steps)) {
      rebound = rebound * 0.9 + time + ls::random::rand(9);
      inside += rng.random(7, ls::float32) * step;
      const std::int64_t before = particles.size();
      particles = particles[rng.random(before) > 0.1];
      lost += before - particles.size();
      time += 0.1;
    }
    return {start, rebound, written, particles, ls::full({}, time), ls::full({}, lost)};
  }

private:
  ls::os::scratch_folder folder_;
};
LOCKSTEP_ON_EACH_DEVICE(Files);

TEST_P(Files, KeepArrays) {
  const ls::array a = ls::transpose(ls::reshape(ls::arange(6.0), {2, 3})), mask = a > 2;
  ls::save(path("a.npy"), a);
  EXPECT_SAME(ls::load(path("a.npy")), a);
  EXPECT_EQ(ls::load(path("a.npy")).device(), device());

  ls::savez_compressed(path("a.npz"), {{"a", a}, {"mask", mask}});
  const ls::npz_file archive{path("a.npz")};
  EXPECT_EQ(archive.names(), (std::vector<std::string>{"a", "mask"}));
  EXPECT_SAME(archive["mask"], mask);
  EXPECT_ERROR(ls::value_error, "has no array 'b'; it has: a, mask", archive["b"]);
  EXPECT_ERROR(ls::format_error, "ls::npz_file", ls::load(path("a.npz")));
  EXPECT_ERROR(ls::value_error, "'a' is given twice", ls::savez(path("a.npz"), {{"a", a}, {"a", a}}));

  ls::write_table(path("a.csv"), a / 7, {.names = {"x", "y, \"z\""}});
  EXPECT_SAME(ls::read_table(path("a.csv"))["y, \"z\""], a(ls::ellipsis, 1) / 7);

  ls::save_image(path("a.png"), a, {.colormap = "gray", .low = 1, .high = 5});
  EXPECT_SAME(ls::load_png(path("a.png"))(ls::ellipsis, 0), ls::asarray<std::uint8_t>({{0, 128}, {0, 192}, {64, 255}}));
}

TEST_P(Files, StayWhenAnArrayCannotBeComputed) {
  const ls::array a = ls::arange(3), spoilt = ls::take(a, ls::arange(2) + 2);
  ls::savez(path("a.npz"), {{"a", a}});
  EXPECT_THROW(ls::savez(path("a.npz"), {{"a", spoilt}}), ls::index_error);
  EXPECT_SAME(ls::npz_file{path("a.npz")}["a"], a);
  EXPECT_FALSE(fs::exists(path(".partial.a.npz")));
}

TEST_P(Files, ResumeARunFromAnotherDevice) {
  {
    const ls::testing::on_device first{ls::device{"reference"}};
    simulate(path("run.npz"), 4);
  }
  const auto resumed = simulate(path("run.npz"), 9), unbroken = simulate("", 9);
  for (std::size_t k = 0; k < unbroken.size(); ++k) EXPECT_SAME(resumed[k], unbroken[k]) << k;
  EXPECT_EQ(ls::npz_file{path("run.previous.npz")}["lockstep/step"].item<int>(), 4);
  EXPECT_ERROR(ls::value_error, "at step 9, past the 5", simulate(path("run.npz"), 5));
}

// The file is `simulate` after 3 steps. Never write it anew: every release must go on from it.
TEST_P(Files, ResumeARunOfVersion1) {
  fs::copy_file(TEST_DATA "/version1.npz", path("run.npz"));
  const auto resumed = simulate(path("run.npz"), 6), unbroken = simulate("", 6);
  for (std::size_t k = 0; k < unbroken.size(); ++k) EXPECT_SAME(resumed[k], unbroken[k]) << k;
  EXPECT_EQ(ls::npz_file{path("run.previous.npz")}["lockstep/step"].item<int>(), 3);
}

TEST_P(Files, ResumeWhatTheLoopRebinds) {
  const auto simulate = [](const std::string& file, std::int64_t steps) {
    auto rng = ls::random::default_rng(1);
    const auto first = rng;
    ls::array u = ls::ones({4, 3}), inner = u[ls::slice(1, -1)];
    ls::checkpoint run{file, {{"u", u}, {"inner", inner}, {"rng", rng}}};
    for (const auto step : run.steps(steps)) {
      rng = ls::random::default_rng(step + 2);
      inner += rng.random(inner.shape());
      u = ls::transpose(ls::copy(ls::transpose(u * 2)));
      inner = u[ls::slice(1, -1)];
    }
    return std::pair{u + rng.random() + first.random(), ls::strides_of(inner)};
  };
  simulate(path("run.npz"), 3);
  const auto resumed = simulate(path("run.npz"), 6), unbroken = simulate("", 6);
  EXPECT_SAME(resumed.first, unbroken.first);
  EXPECT_EQ(resumed.second, unbroken.second);
}

TEST_P(Files, DoNotSaveHalfAStep) {
  std::int64_t count = 0;
  ls::checkpoint run{path("run.npz"), {{"count", count}}};
  for (const auto step : run.steps(9)) {
    ++count;
    if (step == 2) break;
  }
  run.finish();
  EXPECT_FALSE(fs::exists(path("run.npz")));
}

TEST_P(Files, SaveARunOnRequestAndOnTime) {
  std::int64_t count = 0;
  const auto saved = [&] { return ls::npz_file{path("run.npz")}["count"].item<int>(); };
  ls::checkpoint run{path("run.npz"), {{"count", count}}};
  for (const auto step : run.steps(9)) {
    EXPECT_EQ(fs::exists(path("run.npz")), step > 2);
    if (step == 2) std::raise(SIGUSR1);
    if (++count == 6) break;
  }
  EXPECT_EQ(saved(), 3);

  ls::checkpoint timed{path("run.npz"), {{"count", count}}, {.seconds = 0.02}};
  EXPECT_EQ(count++, 3);
  std::this_thread::sleep_for(std::chrono::milliseconds{25});
  timed.update(4);
  EXPECT_EQ(saved(), 4);
}

volatile std::sig_atomic_t stops = 0;

TEST_P(Files, AreSavedBeforeTheProgramsOwnHandlerSeesASignal) {
  stops = 0;
  const auto before = std::signal(SIGTERM, [](int) { stops = stops + 1; });
  double time = 0;
  ls::checkpoint one{path("one.npz"), {{"time", time}}}, other{path("other.npz"), {{"time", time}}};
  EXPECT_FALSE(one.due() || other.due());
  std::raise(SIGTERM);
  one.update(1);
  EXPECT_EQ(stops, 0);
  other.update(1);
  EXPECT_EQ(stops, 1);
  EXPECT_TRUE(fs::exists(path("one.npz")) && fs::exists(path("other.npz")));
  std::signal(SIGTERM, before);
}

TEST_P(Files, AndABarLeaveATimeLoopWhole) {
  if (device().api() == "reference") GTEST_SKIP() << "it finds no loops";
  const ls::testing::always_compile always{true};
  constexpr int steps = 5000;
  ls::array x = ls::eval(ls::linspace(0, 1, 1000));
  const auto plain = counted([&] {
    for (int step = 0; step < steps; ++step) x = x * 0.5 + 1;
  });
  const auto watched = counted([&] {
    ls::checkpoint run{path("run.npz"), {{"x", x}}};
    for (const auto step : ls::progress{steps}) {
      x = x * 0.5 + 1;
      run.update(step + 1);
    }
  });
  EXPECT_LT(plain.launches, 20);
  EXPECT_EQ(watched.launches, plain.launches);
  EXPECT_EQ(watched.bytes_to_host, 0);
}

}  // namespace
