// Arrays on a mock of the CUDA driver, whose kernels do nothing. NVRTC is the real one.
#include "array/random_program.hpp"
#include "array/stencil_programs.hpp"
#include "array/support.hpp"
#include "backends/cuda/nvrtc.hpp"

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

using WatchedGpu = GeneratedSource;

TEST_F(WatchedGpu, GetsAWarningOfWorkThatIsTooSmall) {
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

TEST_F(WatchedGpu, ThatComputesNothingFailsVerification) {
  const on_device gpu{ls::device{"cuda"}};
  const ls::array x = ls::asarray(std::vector{1234.5F, 2.0F});
  const ls::array y = ls::sqrt(x + x);
  ls::set_verify("cpu");
  EXPECT_ERROR(ls::mismatch_error, "add differs at element 0 of its float32 result", ls::eval(y));
  EXPECT_ERROR(ls::mismatch_error, "cpu gives 2469 (0x451a5000)", ls::eval(y));
  ls::set_verify("");
}

TEST_F(GeneratedSource, OfStencilsCompiles) {
  const on_device gpu{ls::device{"cuda"}};
  for (const stencil_program& each : stencil_programs()) {
    const ls::statistics counts = counted([&] {
      const std::vector<ls::array> fields =
          each.run(std::vector<std::int64_t>(each.rank, each.rank < 3 ? 100 : 40), 48);
      ls::synchronize();
    });
    EXPECT_LT(counts.launches, 48) << each.name;  // so passes were compiled, and not single steps
  }
}

}  // namespace
