// Arrays on a mock of the CUDA driver, whose kernels do nothing. NVRTC is the real one.
#include "array/random_program.hpp"
#include "array/stencil_programs.hpp"
#include "array/support.hpp"
#include "backends/cuda/nvrtc.hpp"

#include <dlfcn.h>

namespace {

using namespace ls::testing;

class GeneratedSource : public ::testing::Test {
protected:
  static void SetUpTestSuite() { ls::set_cuda_driver(MOCK_DRIVER); }

  void SetUp() override {
    try {
      [[maybe_unused]] const ls::cuda::nvrtc compiler{86};
    } catch (const ls::missing_compiler& absent) {
      GTEST_SKIP() << absent.what();
    }
  }
};

TEST_F(GeneratedSource, OfSortsScansAndScattersCompiles) {
  const on_device gpu{ls::device{"cuda"}};
  const ls::array a = ls::asarray(std::vector<float>(3000)), places = ls::asarray(std::vector<int>(3000));
  std::vector<ls::array> results;
  const ls::statistics counts = counted([&] {
    results = {ls::argsort(a),         ls::sort(a[ls::slice{0, 9}]), ls::cumsum(a),
               ls::searchsorted(a, a), ls::histogram(a).counts,      ls::copy(a)};
    ls::scatter_add(results.back(), {places}, a);
    results.back()(places) = a;
  });
  EXPECT_GT(counts.launches, 15);
}

TEST_F(GeneratedSource, CompilesWithNvrtc) {
  const on_device gpu{ls::device{"cuda"}};
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    const ls::statistics counts = counted([&] {
      const std::vector<ls::array> results = run_random_program(seed);
      ls::synchronize();
    });
    EXPECT_GT(counts.launches, 0) << "seed " << seed;
  }
}

using CommandLists = GeneratedSource;

TEST_F(CommandLists, BecomeOneGraphWhoseChangingArgumentsAreUpdated) {
  const on_device gpu{ls::device{"cuda"}};
  void* const driver = dlopen(MOCK_DRIVER, RTLD_NOW);
  const auto taken = [&](const char* counter) { return std::exchange(*static_cast<int*>(dlsym(driver, counter)), 0); };
  const ls::array start = ls::asarray(std::vector<float>(64, 1));
  const auto rng = ls::random::default_rng(1);
  for (const bool draws : {false, true}) {
    const auto step = [&](const ls::array& x) { return (draws ? x + rng.random(64, ls::float32) : x) / ls::sum(x); };
    taken("mock_graphs_built");
    taken("mock_graph_launches");
    taken("mock_graph_updates");
    EXPECT_EQ(counted([&] { ls::eval(ls::repeat(3201, step, start)); }).launches, 2 * 3201);
    EXPECT_LE(taken("mock_graphs_built"), 1);
    EXPECT_GT(taken("mock_graph_launches"), 90);  // of 64 kernels each
    EXPECT_NEAR(taken("mock_graph_updates"), draws ? 3200 : 0, 100);
  }
}

using ProfiledGpu = GeneratedSource;

TEST_F(ProfiledGpu, GetsAWarningOfWorkThatIsTooSmall) {
  const on_device gpu{ls::device{"cuda"}};
  const changed<ls::get_profile, ls::set_profile> on{true};
  const auto report_for = [](int size) {
    ls::reset_profile();
    ls::eval(ls::arange(size, ls::float32));
    return to_string(ls::profile());
  };
  EXPECT_PRED_FORMAT2(::testing::IsSubstring, "launches on cuda:0 are too small to repay a GPU", report_for(100));
  EXPECT_PRED_FORMAT2(::testing::IsNotSubstring, "too small", report_for(1 << 20));
}

TEST_F(ProfiledGpu, ThatComputesNothingFailsVerification) {
  const on_device gpu{ls::device{"cuda"}};
  const ls::array x = ls::asarray(std::vector{1234.5F, 2.0F});
  const ls::array y = ls::sqrt(x + x);
  ls::set_verify("cpu");
  EXPECT_ERROR(ls::mismatch_error, "add differs at element 0 of its float32 result", ls::eval(y));
  EXPECT_ERROR(ls::mismatch_error, "cpu gives 2469 (0x451a5000)", ls::eval(y));
  ls::set_verify("");
}

using SlowGpu = GeneratedSource;

/// Of work on an array of zeros.
template <class Work>
std::int64_t launches(const char* gpu, const ls::shape& extents, ls::dtype type, Work work) {
  const on_device chosen{ls::device{gpu}};
  const ls::array start = ls::eval(ls::zeros(extents, type));
  return counted([&] { ls::eval(work(start)); }).launches;
}

TEST_F(SlowGpu, HasShorterSlicesInFloat64) {
  const auto loop = [](const ls::array& a) { return ls::repeat(1'000'000, [](auto x) { return x * x + 0.25; }, a); };
  const std::int64_t narrow = launches("cuda:0", {200'000}, ls::float32, loop);
  EXPECT_GT(narrow, 4);
  EXPECT_NEAR(static_cast<double>(launches("cuda:0", {200'000}, ls::float64, loop)) / narrow, 32, 4);
}

TEST_F(SlowGpu, DoesNotComputeAHaloTwiceInFloat64) {
  const auto smooth = [](const ls::array& start) {
    ls::array u = start;
    for (int step = 0; step < 48; ++step) u = ls::sqrt(ls::roll(u, 1, 0) + ls::roll(u, -1, 1)) / (u + 3);
    return u;
  };
  EXPECT_LE(launches("cuda:0", {1000, 1000}, ls::float32, smooth), 24);
  EXPECT_GE(launches("cuda:0", {1000, 1000}, ls::float64, smooth), 48);
}

TEST_F(SlowGpu, KeepsLaunchesShortOnlyUnderAWatchdog) {
  const auto expect_cut = [](const ls::shape& extents, ls::dtype type, auto work) {
    EXPECT_LE(launches("cuda:0", extents, type, work), 3) << to_string(extents);
    EXPECT_GE(launches("cuda:1", extents, type, work), 8) << to_string(extents);
  };
  // One thread takes seconds, though the GPU could do that many operations in no time.
  expect_cut({1}, ls::float32,
             [](const ls::array& a) { return ls::repeat(20'000'000, [](auto x) { return ls::sin(x); }, a); });
  expect_cut({20'000}, ls::float64, [](const ls::array& a) { return ls::sum(ls::sin(a(ls::all, ls::newaxis) - a)); });
  expect_cut({1'000'000}, ls::float64, [](ls::array a) {
    for (int step = 0; step < 400; ++step) a = ls::sin(a);
    return a;
  });
  const in_mode strict{ls::math_mode::strict};
  expect_cut({1, 1}, ls::float64, [](const ls::array& a) {
    // The halves differ, or they would be computed once.
    const ls::array column = a + ls::arange(600)(ls::all, ls::newaxis);
    return ls::matmul(ls::broadcast_to(column, {600, 100'000}),
                      ls::broadcast_to(ls::transpose(column), {100'000, 600}));
  });
}

TEST_F(SlowGpu, DoesNotWaitForTheLibrarysOwnLoops) {
  const on_device gpu{ls::device{"cuda:1"}};
  const auto rng = ls::random::default_rng(1);
  const auto draw = [&](auto x) { return x + rng.gamma(2.0, 1.0, {100}) + rng.poisson(3.0, {100}); };
  EXPECT_EQ(counted([&] { ls::eval(ls::repeat(3, draw, draw(ls::zeros(100)))); }).bytes_to_host, 0);
}

class MockLibraries : public GeneratedSource {
protected:
  void* const blas_ = dlopen(MOCK_CUBLAS, RTLD_NOW);
  void* const solver_ = dlopen(MOCK_CUSOLVER, RTLD_NOW);
  on_device gpu_{ls::device{"cuda"}};
};

TEST_F(MockLibraries, GetALongStackInParts) {
  struct part {
    const float *matrices, *values;
    const int* statuses;
    int count;
  };
  static std::vector<part> parts;
  using hook = void (*)(const float*, const float*, const int*, int);
  *static_cast<hook*>(dlsym(solver_, "mock_on_eigh")) = [](const float* a, const float* w, const int* status, int n) {
    parts.push_back({a, w, status, n});
  };
  ls::eval(ls::linalg::eigvalsh(ls::zeros({300'001, 2, 2}, ls::float32)));
  std::ptrdiff_t done = 0;
  for (const part& each : parts) {
    EXPECT_EQ(each.matrices, parts[0].matrices + 4 * done);
    EXPECT_EQ(each.values, parts[0].values + 2 * done);
    EXPECT_EQ(each.statuses, parts[0].statuses + done);
    done += each.count;
  }
  EXPECT_EQ(done, 300'001);
}

TEST_F(MockLibraries, WithoutXgeevRefuseEigAtTheCall) {
  const ls::array a = ls::ones({3, 3}) + 1;
  EXPECT_ERROR(ls::device_error, "has no cusolverDnXgeev; eig and eigvals need", ls::linalg::eigvals(a));
  EXPECT_NO_THROW(ls::eval(a));
}

TEST_F(MockLibraries, GetComplexNumbersAligned) {
  ls::shared_elements floats = ls::share(ls::zeros(2 * 64 + 1));
  ls::array z = ls::asarray(ls::shared_elements{
      static_cast<double*>(floats.first) + 1, ls::complex128, {8, 8}, {8, 1}, floats.on, true, floats.owner});
  EXPECT_NO_THROW(ls::eval(ls::matmul(z, z)));
  EXPECT_NO_THROW(z(ls::ellipsis) = ls::matmul(z, z));
}

TEST_F(GeneratedSource, OfStencilsCompiles) {
  const on_device gpu{ls::device{"cuda"}};
  for (const stencil_program& each : stencil_programs()) {
    std::vector<ls::array> fields;
    const ls::statistics counts = counted([&] {
      fields = each.run(std::vector<std::int64_t>(each.rank, each.rank < 3 ? 100 : 40), 48);
      ls::synchronize();
    });
    // Passes were compiled, and not single steps. In float64 they need not pay, since the mock is slow at it.
    EXPECT_TRUE(counts.launches < 48 || fields[0].dtype() == ls::float64) << each.name;
  }
}

}  // namespace
