// The hip back end against a mock of AMD's runtime, whose kernels run on the CPU.
#include <lockstep/kernel.hpp>

#include "array/random_program.hpp"
#include "array/stencil_programs.hpp"
#include "backends/hip/driver.hpp"
#include "backends/hip/hiprtc.hpp"
#include "hip/programs.hpp"

#include <algorithm>

namespace {

using namespace ls::testing;

class MockHip : public ::testing::Test {
protected:
  void plant(const char* call, int failure) { mock.failing = call, mock.failure = failure; }

  mock_hip& mock = use_mock_hip();
};

void* symbols[2];

/// Each `Number` is another kernel of the program.
template <int Number, ls::detail::gpu_api BuiltFor = ls::detail::gpu_api::hip>
void launch_built(const ls::launch_config& config) {
  static const auto& code =
      ls::detail::make_kernel("[Kernel = built]", {}, nullptr, BuiltFor, [](void** function, void** mailbox) {
        return *function = static_cast<void*>(&symbols[0]), *mailbox = static_cast<void*>(&symbols[1]), 0;
      });
  ls::detail::launch_context{ls::queue{ls::device{"hip"}}, code, config}.submit(nullptr);
}

TEST_F(MockHip, ARuntimeThatCannotServeSaysWhy) {
  plant("hipInit", 101);
  EXPECT_ERROR(ls::device_error, "sees no GPU; check rocminfo", ls::hip::load_driver());
  plant("hipInit", 3);
  EXPECT_ERROR(ls::device_error, "did not start: hipErrorMock (planted)", ls::hip::load_driver());
  plant("", 0);
  mock.version = 40521401;
  EXPECT_ERROR(ls::device_error, "is HIP 4.5, and 5.2 is the least", ls::hip::load_driver());
  ls::set_hip_runtime("libm.so.6");
  EXPECT_ERROR(ls::device_error, "has no function hipInit", ls::hip::load_driver());
  ls::set_hip_runtime("no-such-runtime.so");
  EXPECT_ERROR(ls::device_error, "correct or unset LOCKSTEP_HIP_RUNTIME", ls::hip::load_driver());
  ls::set_hiprtc("libm.so.6");
  EXPECT_ERROR(ls::missing_compiler, "set LOCKSTEP_HIPRTC", ls::hip::hiprtc{"gfx90a"});
}

TEST_F(MockHip, DevicesDescribeThemselvesAndWaitToBeNamed) {
  ASSERT_EQ(ls::devices("hip").size(), 4);
  const ls::device_properties first = ls::device{"hip"}.properties(), second = ls::device{"hip:1"}.properties();
  EXPECT_EQ(first.architecture + ' ' + second.architecture + ' ' + first.driver, "gfx90a gfx1100 HIP 6.3");
  EXPECT_EQ(std::pair(first.warp_size, second.warp_size), std::pair(64, 32));
  EXPECT_EQ(first.max_grid, (std::array<std::int64_t, 3>{0x7fffffff, 65536, 65535}));
  EXPECT_EQ(first.max_shared_bytes, 65536);
  EXPECT_NE(ls::default_device().api(), "hip");
}

TEST_F(MockHip, TwoGpusCopyBetweenThemAndLeaveTheCurrentDeviceAlone) {
  const ls::queue first{ls::device{"hip:0"}}, second{ls::device{"hip:1"}};
  const ls::buffer<short> here{first, 1000}, there{second, 1000};
  first.fill(here, 258);
  second.wait(first.record());
  second.copy(here, there);
  EXPECT_EQ(there.to_vector(), std::vector<short>(1000, 258));
  int current = -1;
  ls::hip::calls().hipGetDevice(&current);
  EXPECT_EQ(current, 0);

  EXPECT_NO_THROW(ls::queue::borrow(second.device(), second.native_handle()).synchronize());
  EXPECT_ERROR(ls::value_error, "of hip:0", ls::queue::borrow(first.device(), second.native_handle()));
  EXPECT_NO_THROW(static_cast<void>(ls::buffer<short>::borrow(first, here.span().data(), 1000)));
  EXPECT_ERROR(ls::value_error, "pass memory from hipMalloc", ls::buffer<int>::borrow(first, &current, 1));
  EXPECT_ERROR(ls::out_of_memory, "hip:0: out of memory", ls::buffer<char>(first, 100 << 20));
  plant("hipStreamSynchronize", 700);
  EXPECT_ERROR(ls::device_error, "or rocgdb finds the line", first.synchronize());
}

TEST_F(MockHip, AProgramsOwnKernelsStartOrSayWhyNot) {
  launch_built<0>({.grid = {2, 3, 4}, .block = {64, 2, 1}, .shared_bytes = 48});
  EXPECT_EQ(mock.last_kernel, &symbols[0]);
  EXPECT_EQ(mock.last_launch, (std::vector<unsigned>{2, 3, 4, 64, 2, 1, 48}));
  EXPECT_NE(symbols[1], nullptr);  // it has the mailbox
  EXPECT_ERROR(ls::value_error, "its limit is 512 threads", launch_built<0>({.grid = 1, .block = 1024}));
  EXPECT_ERROR(ls::value_error, "4294967296 threads along one axis", launch_built<0>({.grid = 1 << 24, .block = 256}));
  EXPECT_ERROR(ls::device_error, "not compiled for AMD's GPUs",
               launch_built<1, ls::detail::gpu_api::cuda>({.threads = 1}));
  plant("hipFuncGetAttributes", 98);
  EXPECT_ERROR(ls::device_error, "no code for this GPU. Rebuild with `lockstep build --target gfx90a`",
               launch_built<2>({.threads = 1}));
}

TEST_F(MockHip, ACompileErrorHasTheLog) {
  const on_device gpu{ls::device{"hip"}};
  plant("hiprtcCompileProgram", 6);
  EXPECT_ERROR(ls::compile_error, "shows the source\nthe log", ls::compile<void()>("void f() {}", "f"));
  EXPECT_EQ(mock.compiled.at(0).options.at(0), "--offload-arch=gfx90a:sramecc+:xnack-");
}

TEST_F(MockHip, TheVocabularyGivesTheCpusBitsInWarpsOf64) {
  const changed<ls::get_cpu_warp_size, ls::set_cpu_warp_size> warp{64};
  const auto run = [] {
    const ls::array data = noise({256}, ls::float64);
    ls::default_device().default_queue().launch(ls::compile<void(ls::span<double>)>(vocabulary_kernel, "collect"),
                                                {.grid = 2, .block = 128}, data);
    ls::synchronize();
    return std::vector{data};
  };
  const on_device gpu{ls::device{"hip"}};
  ::testing::internal::CaptureStdout();
  const auto same = matches_reference(run);
  EXPECT_EQ(::testing::internal::GetCapturedStdout(), "lane 8 of 64\nlane 8 of 64\n");
  EXPECT_TRUE(same);
}

TEST_F(MockHip, ArraysGiveTheReferencesBitsInWarpsOf64) {
  const on_device gpu{ls::device{"hip"}};
  for (const array_program& each : array_programs()) {
    mock.compiled.clear();
    EXPECT_TRUE(matches_reference(each.run)) << each.name;
    EXPECT_FALSE(mock.compiled.empty()) << each.name;
    if (!std::string_view{each.name}.starts_with("stencil")) continue;
    const auto is_blocked = [](const hiprtc_job& job) { return job.source.find(" window_") != std::string::npos; };
    EXPECT_TRUE(std::ranges::any_of(mock.compiled, is_blocked)) << each.name;
  }
}

TEST_F(MockHip, RandomProgramsGiveTheReferencesBitsInEitherWarp) {
  const std::uint64_t first = from_environment("LOCKSTEP_TEST_SEED", 0);
  for (std::uint64_t seed = first; seed < first + from_environment("LOCKSTEP_TEST_PROGRAMS", 2); ++seed) {
    const on_device gpu{ls::devices("hip")[seed % 2]};
    EXPECT_TRUE(matches_reference([&] { return run_random_program(seed); })) << "seed " << seed;
    EXPECT_TRUE(matches_reference([&] { return run_random_stencil(seed); })) << "seed " << seed;
  }
}

}  // namespace
