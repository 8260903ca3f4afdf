// Arrays on a mock of the CUDA driver, whose kernels do nothing. NVRTC is the real one.
#include "array/random_program.hpp"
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

}  // namespace
