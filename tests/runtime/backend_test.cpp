// The back-end interface, as the array compiler uses it: streams, the memory pool and generated code.
#include <lockstep/stats.hpp>

#include "backends/cuda/nvrtc.hpp"
#include "os/files.hpp"
#include "runtime/registry.hpp"
#include "support/devices.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <cfenv>
#include <numeric>
#include <thread>

namespace ls = lockstep;
namespace rt = ls::runtime;
using namespace std::chrono_literals;

namespace {

constexpr std::size_t mebibyte = 1 << 20;

class Backend : public ls::testing::on_each_device {
protected:
  static rt::device& state() { return rt::state_of(device()); }
  static rt::stream& stream() { return state().default_stream(); }

  static std::vector<int> ints_of(const rt::memory& memory) {
    std::vector<int> values(memory.bytes() / sizeof(int));
    stream().download(values.data(), memory.data(), memory.bytes());
    return values;
  }
};
LOCKSTEP_ON_EACH_DEVICE(Backend);

TEST_P(Backend, CopiesKeepTheirOrderAndAreCounted) {
  for (const std::size_t count : {1, 1000, 3'000'001}) {
    std::vector<int> values(count);
    std::iota(values.begin(), values.end(), 5);
    const std::vector<int> expected = values;
    const std::size_t bytes = count * sizeof(int);
    const auto first = state().allocate(bytes), second = state().allocate(bytes);
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(first->data()) % 256, 0U);

    ls::reset_stats();
    stream().upload(first->data(), values.data(), bytes);
    std::ranges::fill(values, 0);
    stream().copy(second->data(), first->data(), bytes);
    stream().upload(first->data(), values.data(), bytes);
    EXPECT_TRUE(ints_of(*second) == expected);
    EXPECT_EQ(ls::stats().bytes_to_device, 2 * bytes);
    EXPECT_EQ(ls::stats().bytes_on_device, bytes);
    EXPECT_EQ(ls::stats().bytes_to_host, bytes);
  }
}

TEST_P(Backend, GeneratedCodeRunsUnfusedAndIsLoadedOnce) {
  struct parameter {
    float* out;
    float x;
  };
  const bool gpu = device().is_accelerator();
  const std::string source = fmt::format(
      "// {}\nstruct parameter {{ float* out; float x; }};\n"
      "extern \"C\" {} void square(parameter p) {{ *p.out = p.x * p.x - 1.0f; }}\n",
      GetParam(), gpu ? "__global__" : "");
  ls::reset_stats();
  const auto code = state().compile(source, ls::math_mode::reproducible);
  EXPECT_EQ(state().compile(source, ls::math_mode::strict), code);
  EXPECT_EQ(ls::stats().kernels_loaded, 1);
  EXPECT_EQ(ls::stats().memory_cache_hits, 1);
  EXPECT_NE(state().compile(source, ls::math_mode::fast), code);

  const auto out = state().allocate(sizeof(float));
  const parameter p{reinterpret_cast<float*>(out->data()), 1.0f + 0x1p-13f};
  void* const function = code->function("square");
  if (gpu) {
    stream().launch(function, 1, 1, std::as_bytes(std::span{&p, 1}));
  } else {
    stream().run_tasks(1, [=](std::int64_t) { reinterpret_cast<void (*)(parameter)>(function)(p); });
  }
  float result = 0;
  stream().download(&result, out->data(), sizeof result);
  EXPECT_EQ(result, 0x1p-12f);  // fused, it would keep the 2^-26 as well
  EXPECT_EQ(ls::stats().launches, 1);

  EXPECT_ERROR(ls::compile_error, "no extern \"C\" function cube", code->function("cube"));
  EXPECT_ERROR(ls::compile_error, "nonsense", state().compile("int x = nonsense;", ls::math_mode::reproducible));
  EXPECT_TRUE(state().is_compiled(source, ls::math_mode::reproducible));
  EXPECT_FALSE(state().is_compiled("int x = nonsense;", ls::math_mode::reproducible));
}

TEST(KernelCache, KnowsWhatItsFolderHolds) {
  struct copying_toolchain final : rt::toolchain {
    std::string identity(const rt::compile_request& /*request*/) override { return "copies"; }
    std::string build(const rt::compile_request& request) override { return std::string{request.source}; }
    std::shared_ptr<const rt::module> load(const std::string& /*binary*/) override { return nullptr; }
  } tools;
  const ls::os::scratch_folder folder;
  const std::string usual = ls::get_cache_dir();
  ls::set_cache_dir(folder.path().string());
  rt::kernel_cache first{tools}, second{tools};
  EXPECT_FALSE(second.contains({.source = "one"}));
  static_cast<void>(first.get({.source = "one"}));
  EXPECT_TRUE(second.contains({.source = "one"}));
  EXPECT_FALSE(second.contains({.source = "another"}));
  ls::set_cache_dir(usual);
}

TEST_P(Backend, DroppedMemoryIsReusedWithLittleWaste) {
  device().release_memory();
  ls::reset_stats();
  const std::size_t held = device().memory_held();
  const std::int64_t in_use = ls::stats().bytes_in_use;
  for (int step = 0; step < 10; ++step) EXPECT_NE(state().allocate(20'000'000 + step)->data(), nullptr);
  EXPECT_EQ(ls::stats().allocations, 1);
  EXPECT_EQ(ls::stats().bytes_in_use, in_use);
  EXPECT_EQ(ls::stats().peak_bytes_in_use, in_use + 20'000'009);
  EXPECT_LT(device().memory_held() - held, 21'000'000U);
  device().release_memory();
  EXPECT_EQ(device().memory_held(), held);
}

TEST_P(Backend, ChangingSizesDoNotPileUp) {
  device().release_memory();
  for (std::size_t size = 1; size <= 200; ++size)
    EXPECT_EQ(state().allocate(size * mebibyte)->bytes(), size * mebibyte);
  EXPECT_LT(device().memory_held(), 300 * mebibyte);
}

TEST_P(Backend, ExhaustedMemoryIsAnErrorAndLosesNothing) {
  device().release_memory();
  device().set_memory_limit(device().memory_held() + 10 * mebibyte);
  const auto kept = state().allocate(sizeof(int));
  const int value = 42;
  stream().upload(kept->data(), &value, sizeof value);
  auto large = state().allocate(6 * mebibyte);
  EXPECT_ERROR(ls::out_of_memory, "cannot allocate 8.00 MiB with 6.00 MiB in use and a limit of",
               state().allocate(8 * mebibyte));
  large.reset();
  EXPECT_NO_THROW(large = state().allocate(8 * mebibyte));  // the pool gave the idle 6 MiB back
  device().set_memory_limit(0);

  EXPECT_ERROR(ls::out_of_memory, "free; drop arrays", state().allocate(device().properties().memory_bytes + mebibyte));
  EXPECT_ERROR(ls::out_of_memory, "16.00 EiB", state().allocate(~std::size_t{0}));
  EXPECT_EQ(ints_of(*kept), std::vector{42});
}

TEST(CpuMemory, UntouchedPagesCountAsTaken) {
  const ls::device cpu{"cpu"};
  const std::size_t most = cpu.memory_free() / 3 * 2;
  auto first = rt::state_of(cpu).allocate(most);
  EXPECT_ERROR(ls::out_of_memory, "cpu: out of memory", rt::state_of(cpu).allocate(most));
  first.reset();
  cpu.release_memory();
}

class CpuStreams : public ::testing::TestWithParam<int> {
protected:
  void SetUp() override { ls::set_thread_count(GetParam()); }
  void TearDown() override { ls::set_thread_count(0); }

  rt::device& cpu = rt::state_of(ls::device{"cpu"});
  rt::stream& stream = cpu.default_stream();
};
INSTANTIATE_TEST_SUITE_P(Threads, CpuStreams, ::testing::Values(1, 2, 7), ::testing::PrintToStringParamName());

TEST_P(CpuStreams, EachTaskRunsOnceAndEachJobAfterTheLast) {
  std::vector<int> cells(37);
  std::atomic<int> out_of_order{0};
  for (int step = 0; step < 2000; ++step) {
    // Each job visits the cells in the opposite order, so a cell passes between threads.
    stream.run_tasks(
        37, [&, step](std::int64_t task) { out_of_order += cells[step % 2 != 0 ? task : 36 - task]++ != step; });
    if (step % 7 == 0) stream.synchronize();
  }
  stream.synchronize();
  EXPECT_EQ(out_of_order, 0);
  EXPECT_EQ(cells, std::vector(37, 2000));
}

TEST_P(CpuStreams, AllThreadsWorkThoughNobodyWaits) {
  std::this_thread::sleep_for(100ms);  // until the pool is asleep
  EXPECT_EQ(cpu.target().workers, GetParam());
  std::atomic<int> arrived{0};
  stream.run_tasks(GetParam(), [&](std::int64_t) {
    for (++arrived; arrived < GetParam();) std::this_thread::yield();
  });
  const auto end = stream.record();
  while (!end->done()) std::this_thread::sleep_for(1ms);
  EXPECT_EQ(arrived, GetParam());
}

TEST_P(CpuStreams, NoMoreThreadsWorkThanAsked) {
  std::atomic<int> working{0}, too_many{0};
  stream.run_tasks(100, [&](std::int64_t) {
    too_many += ++working > GetParam();
    std::this_thread::sleep_for(200us);
    --working;
  });
  stream.synchronize();
  EXPECT_EQ(too_many, 0);
}

TEST_P(CpuStreams, AStreamWaitsForAnothersEventButTheCallerDoesNot) {
  const auto other = cpu.make_stream();
  std::atomic<bool> go{false};
  int value = 0;
  other->run_tasks(1, [&](std::int64_t) {
    go.wait(false);
    value = 1;
  });
  stream.wait_for(other->record());
  stream.run_tasks(1, [&](std::int64_t) { value *= 10; });
  EXPECT_FALSE(stream.record()->done());
  go = true;
  go.notify_all();
  stream.synchronize();
  EXPECT_EQ(value, 10);
}

TEST_P(CpuStreams, ThreadsShareAndOwnStreams) {
  std::atomic<int> total{0};
  {
    std::vector<std::jthread> threads;
    for (int thread = 0; thread < 8; ++thread) {
      threads.emplace_back([&] {
        const auto own = cpu.make_stream();
        for (int step = 0; step < 200; ++step) {
          rt::stream& used = step % 2 == 0 ? *own : stream;
          used.run_tasks(3, [&](std::int64_t) { ++total; });
          if (step % 5 == 0) used.wait_for(stream.record());
          if (step % 3 == 0) used.synchronize();
        }
      });
    }
  }
  cpu.synchronize();
  EXPECT_EQ(total, 8 * 200 * 3);
}

TEST_P(CpuStreams, TasksIgnoreTheCallersRoundingMode) {
  std::fesetround(FE_UPWARD);
  std::atomic<int> wrong{0};
  stream.run_tasks(64, [&](std::int64_t) { wrong += std::fegetround() != FE_TONEAREST; });
  stream.synchronize();
  EXPECT_EQ(std::fegetround(), FE_UPWARD);
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(wrong, 0);
}

TEST_P(CpuStreams, AFailureIsThrownOnceAndWorkGoesOn) {
  bool ran = false;
  stream.run_tasks(50, [](std::int64_t) { throw ls::index_error("planted"); });
  stream.run_tasks(1, [&](std::int64_t) { ran = true; });
  EXPECT_ERROR(ls::index_error, "planted", stream.synchronize());
  EXPECT_NO_THROW(ls::synchronize());
  EXPECT_TRUE(ran);
}

TEST(ReferenceStreams, ThreadsTakeTurns) {
  ls::runtime::stream& stream = ls::runtime::state_of(ls::device{"reference"}).default_stream();
  std::atomic<int> inside = 0;
  const auto submit = [&] {
    stream.run_tasks(1, [&](std::int64_t) {
      EXPECT_EQ(++inside, 1);
      std::this_thread::sleep_for(std::chrono::milliseconds{20});
      --inside;
    });
  };
  const std::jthread other{submit};
  submit();
}

TEST(Nvrtc, CompilesForAGpuThatIsNotHere) {
  try {
    const ls::cuda::nvrtc compiler{90};
    const char* const source = "extern \"C\" __global__ void k(float* p) { p[0] = p[1] * p[2] + p[3]; }";
    const auto ptx = [&](ls::math_mode mode) { return compiler.compile({source, mode}, ls::cuda::nvrtc::output::ptx); };
    EXPECT_TRUE(compiler.compile({source}).starts_with("\177ELF"));
    EXPECT_PRED_FORMAT2(::testing::IsSubstring, "mul.rn.f32", ptx(ls::math_mode::reproducible));
    EXPECT_PRED_FORMAT2(::testing::IsSubstring, "fma.rn.f32", ptx(ls::math_mode::fast));
    EXPECT_PRED_FORMAT2(::testing::IsSubstring, ".target sm_", ls::cuda::nvrtc{990}.compile({source}));
    EXPECT_ERROR(ls::missing_compiler, "pip install nvidia-cuda-nvrtc-cu12", ls::cuda::nvrtc{30});
  } catch (const ls::missing_compiler& absent) {
    GTEST_SKIP() << absent.what();
  }
}

}  // namespace
