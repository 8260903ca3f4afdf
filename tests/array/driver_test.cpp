// Arrays on a mock of the CUDA driver, whose kernels do nothing. NVRTC is the real one.
#include "array/random_program.hpp"
#include "array/support.hpp"
#include "backends/cuda/nvrtc.hpp"

namespace {

using namespace ls::testing;

TEST(GeneratedSource, CompilesWithNvrtc) {
  try {
    [[maybe_unused]] const ls::cuda::nvrtc compiler{86};
  } catch (const ls::missing_compiler& absent) {
    GTEST_SKIP() << absent.what();
  }
  ls::set_cuda_driver(MOCK_DRIVER);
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
