// Queues, buffers and kernels from text. The kernels are compiled at run time, so this file needs no nvcc.
#include <lockstep/kernel.hpp>

#include "backends/cuda/nvrtc.hpp"
#include "runtime/kernel.hpp"
#include "runtime/memory/storage.hpp"
#include "runtime/registry.hpp"
#include "support/devices.hpp"

#include <array>
#include <numeric>
#include <sstream>
#include <thread>

namespace ls = lockstep;

namespace {

using Queues = ls::testing::on_each_device;
LOCKSTEP_ON_EACH_DEVICE(Queues);

constexpr const char* source = R"(
#include <lockstep/kernel.hpp>
#include <cstdint>

// Slow enough that whatever fails to wait for it sees the old values.
LS_FN void slowly_add(ls::span<int> out, ls::span<const int> in, std::int64_t delay) {
  for (volatile std::int64_t tick = 0; tick < delay;) tick = tick + 1;
  for (auto i = ls::global_idx().x; i < out.size(); i += ls::global_dim().x) out[i] += in[i];
}

template <class T>
LS_FN void everything(ls::span<T> out, T angle) {
  LS_SHARED T sines[64];
  const auto me = ls::thread_idx().x;
  sines[me] = ls::sin(angle * me);
  ls::barrier();
  out[me] = ls::shuffle_xor(sines[63 - me], 1) + ls::shared_memory<char>().size();
  if (me == 0) ls::print("angle {}\n", angle);
  ls::check(angle > 0 || me != 5, "an angle of {}", angle);
})";

using add_signature = void(ls::span<int>, ls::span<const int>, std::int64_t);

void slowly_add(const ls::queue& queue, const ls::buffer<int>& out, const ls::buffer<int>& in,
                std::int64_t delay = 100'000) {
  queue.launch(ls::compile<add_signature>(source, "slowly_add"), {.grid = 1, .block = 32}, out, in, delay);
}

std::vector<int> counting(int size, int times = 1) {
  std::vector<int> values(static_cast<std::size_t>(size));
  for (int at = 0; at < size; ++at) values[at] = at * times;
  return values;
}

TEST_P(Queues, CopiesGoInEveryDirection) {
  const ls::queue queue, elsewhere{ls::device{"cpu"}};
  constexpr int size = 100'000;
  const ls::host_buffer<int> pinned{queue, size}, back{queue, size};
  const ls::buffer<int> first{queue, size}, second{queue, size}, foreign{elsewhere, size};
  std::vector<int> result(size);

  ls::reset_stats();
  queue.copy(counting(size), pinned);
  queue.copy(pinned, first);
  queue.copy(first, foreign);
  queue.copy(foreign, second);
  queue.copy(second, back);
  queue.copy(back, result);
  EXPECT_TRUE(result == counting(size));
  EXPECT_GE(ls::stats().bytes_to_device, size * 4);

  std::array<int, 3> part{};
  queue.copy(first.subbuffer(10, 3), first.subbuffer(0, 3));
  queue.copy(first.subbuffer(1, 3), part);
  EXPECT_EQ(part, (std::array{11, 12, 3}));
  if (device().is_accelerator()) {
    EXPECT_ERROR(ls::value_error, "use a queue of cuda:0", elsewhere.copy(first, foreign));
  }
}

TEST_P(Queues, FillTakesElementsOfAnySize) {
  const ls::queue queue;
  const auto expect_filled = [&]<class T>(T value) {
    for (const int size : {0, 1, 200'001}) {
      const ls::buffer<T> data{queue, size + 2};
      queue.fill(data, T{});
      queue.fill(data.subbuffer(1, size), value);
      std::vector<T> expected(size + 2, value);
      expected.front() = expected.back() = T{};
      EXPECT_TRUE(data.to_vector() == expected) << sizeof(T) << " bytes, " << size;
    }
  };
  expect_filled('x');
  expect_filled(short{258});
  expect_filled(1.5f);
  expect_filled(1.1);
  expect_filled(std::array<char, 3>{1, 2, 3});
  expect_filled(std::array<char, 4>{1, 2, 3, 4});
}

TEST_P(Queues, TouchingAHostBufferWaitsForItsCopies) {
  const ls::queue queue;
  const ls::host_buffer<int> host{queue, 4};
  const ls::buffer<int> ones{queue, {1, 1, 1, 1}}, data{queue, 4}, spare{queue, 4};
  host[2] = 5;
  slowly_add(queue, spare, ones);
  queue.copy(host, data);
  host[2] = 1000;  // must not reach the device
  slowly_add(queue, data, ones);
  queue.copy(data, host);
  std::ostringstream text;
  text << host << ls::host_buffer<unsigned char>{queue, 2000};
  EXPECT_EQ(text.str(), "[1, 1, 6, 1][0, 0, 0, ..., 0, 0, 0]");
}

TEST_P(Queues, QueuesThatShareABufferKeepProgramOrder) {
  const std::array<ls::queue, 3> queues{ls::queue{}, ls::queue{}, device().default_queue()};
  const ls::buffer a{queues[0], counting(100)}, b{queues[1], counting(100)};
  for (int step = 0; step < 6; ++step) {
    slowly_add(queues[step % 3], step % 2 == 0 ? a : b, step % 2 == 0 ? b : a, step % 3 == 0 ? 100'000 : 0);
  }
  EXPECT_EQ(a.to_vector(), counting(100, 13));
  EXPECT_EQ(b.to_vector(), counting(100, 21));

  // More parts than are remembered one by one.
  const ls::buffer<int> many{queues[0], 1000};
  slowly_add(queues[1], a, b);
  for (int at = 0; at < 1000; ++at) queues[at % 3].fill(many.subbuffer(at, 1), at);
  EXPECT_EQ(many.to_vector(), counting(1000));
}

TEST_P(Queues, ADroppedBufferOrQueueLastsUntilItsWorkIsDone) {
  const ls::queue other;
  const ls::buffer out{other, std::vector(100, 0)};
  for (const bool on_default : {false, true}) {
    {
      const ls::queue brief = on_default ? device().default_queue() : ls::queue{};
      slowly_add(brief, out, ls::buffer{brief, counting(100)});
    }
    for (const ls::queue& scribbler : {other, device().default_queue()})
      scribbler.fill(ls::buffer<int>{scribbler, 100}, -1);
  }
  EXPECT_EQ(out.to_vector(), counting(100, 2));
}

TEST_P(Queues, ATemporaryEachStepTakesFlatMemory) {
  const ls::queue queue;
  const ls::buffer total{queue, std::vector(8, 0)};
  device().release_memory();
  ls::reset_stats();
  for (int step = 0; step < 60; ++step) {
    const ls::buffer<int> temporary{queue, 4 << 20};
    queue.fill(temporary, step);
    slowly_add(queue, total, temporary, 10'000);
  }
  EXPECT_EQ(total.to_vector(), std::vector(8, 59 * 60 / 2));
  EXPECT_LE(ls::stats().allocations, 3);
}

TEST_P(Queues, EventsOrderAndTimeWork) {
  const ls::queue first, second;
  const ls::buffer out{first, counting(100)}, in{first, counting(100)};
  // A borrowed alias hides the use, so that only the event can order the two queues.
  const auto alias = ls::buffer<int>::borrow(second, out.native_handle(), out.size());
  slowly_add(first, out, in, 0);
  const ls::event start = first.record();
  slowly_add(first, out, in);
  const ls::event stop = first.record();
  second.wait(stop);
  EXPECT_EQ(alias.to_vector(), counting(100, 3));
  EXPECT_TRUE(stop.done());
  EXPECT_GT(stop.seconds_since(start), 0);
  EXPECT_GT(first.time([&] { slowly_add(first, out, in); }), 0);
  const ls::queue foreign{ls::device{device().id() == "cpu" ? "reference" : "cpu"}};
  foreign.wait(stop);
  EXPECT_ERROR(ls::value_error, "clocks differ", foreign.record().seconds_since(start));
}

TEST_P(Queues, AMappingWritesBackAndKeepsQueuesOut) {
  const ls::queue queue;
  ls::buffer<int> data{queue, 4}, copy{queue, 4};
  {
    const auto host = data.map_to_host();
    std::iota(host.begin(), host.end(), 0);
    EXPECT_ERROR(ls::value_error, "still mapped", queue.copy(data, copy));
    EXPECT_ERROR(ls::value_error, "still mapped", slowly_add(queue, data, copy));
  }
  ls::reset_stats();
  {
    const auto reading = std::as_const(data).map_to_host();
    queue.copy(data, copy);
    EXPECT_ERROR(ls::value_error, "still mapped", queue.fill(data, 0));
  }
  EXPECT_EQ(ls::stats().bytes_to_device, 0);
  EXPECT_EQ(copy.to_vector(), counting(4));
}

TEST_P(Queues, MemorySharedWithArraysIsUsedInOrderWithTheDefaultStream) {
  const ls::queue queue;
  const ls::buffer data{queue, counting(100)}, in{queue, counting(100)};
  slowly_add(queue, data, in);
  const auto memory = ls::detail::access::state(data).owner->share_with_arrays();
  const auto as_array = ls::buffer<int>::borrow(device().default_queue(), reinterpret_cast<int*>(memory->data()), 100);
  slowly_add(as_array.queue(), as_array, in);
  slowly_add(queue, data, data);
  EXPECT_EQ(as_array.to_vector(), counting(100, 6));
}

TEST_P(Queues, ThreadsShareAQueueAndItsBuffers) {
  const ls::queue shared;
  const ls::buffer in{shared, counting(64)}, total{shared, counting(64, 0)};
  {
    std::vector<std::jthread> threads;
    for (int thread = 0; thread < 8; ++thread) {
      threads.emplace_back([&] {
        const ls::queue own;
        for (int step = 0; step < 20; ++step) {
          const ls::buffer mine{own, counting(64, 0)};
          slowly_add(own, mine, in, 0);
          slowly_add(shared, total, mine, 0);
        }
      });
    }
  }
  EXPECT_EQ(total.to_vector(), counting(64, 160));
}

TEST_P(Queues, BadSizesAreRefused) {
  const ls::queue queue;
  const ls::buffer<int> four{queue, 4};
  EXPECT_ERROR(ls::value_error, "ls::buffer: -1 elements is an impossible size", ls::buffer<int>(queue, -1));
  EXPECT_ERROR(ls::value_error, "impossible size", ls::host_buffer<double>(queue, 1LL << 62));
  EXPECT_ERROR(ls::out_of_memory, "cannot allocate 4.00 PiB", ls::buffer<int>(queue, 1LL << 50));
  EXPECT_ERROR(ls::out_of_memory, "cannot allocate 4.00 PiB", ls::host_buffer<int>(queue, 1LL << 50));
  EXPECT_ERROR(ls::value_error, "the source has 5 elements and the destination 4", queue.copy(counting(5), four));
  EXPECT_ERROR(ls::value_error, "overlap", queue.copy(four.subbuffer(0, 3), four.subbuffer(1, 3)));
  EXPECT_ERROR(ls::index_error, "3 elements from index 2", four.subbuffer(2, 3));
  EXPECT_ERROR(ls::value_error, "null pointer", ls::buffer<int>::borrow(queue, nullptr, 1));
}

TEST_P(Queues, TextHasTheWholeVocabularyAndIsCompiledOnce) {
  using signature = void(ls::span<double>, double);
  const ls::queue queue;
  const auto kernel = ls::compile<signature>(source, "everything<double>");
  ls::reset_stats();
  static_cast<void>(ls::compile<signature>(source, "everything<double>"));
  const ls::buffer<double> out{queue, 64};
  ::testing::internal::CaptureStdout();
  queue.launch(kernel, {.grid = 1, .block = 64, .shared_bytes = 16}, out, 0.25);
  const std::vector<double> got = out.to_vector();
  queue.launch(kernel, {.grid = 1, .block = 64}, out, -1);
  EXPECT_ERROR(ls::kernel_error, "source:19: ls::check failed in thread (5, 0, 0) of block (0, 0, 0): an angle of -1",
               queue.synchronize());
  EXPECT_EQ(::testing::internal::GetCapturedStdout(), "angle 0.25\nangle -1\n");
  for (int at = 0; at < 64; ++at) EXPECT_EQ(got[at], ls::sin(0.25 * (63 - (at ^ 1))) + 16);
  EXPECT_EQ(ls::stats().kernels_loaded, 0);
}

TEST_P(Queues, BadTextIsACompileError) {
  EXPECT_ERROR(ls::compile_error, "the signature that was given",
               ls::compile<void(ls::span<float>, ls::span<const int>, std::int64_t)>(source, "slowly_add"));
  EXPECT_ERROR(ls::compile_error, "missing", ls::compile<void()>("LS_FN void f() { missing(); }", "f"));
}

TEST(CpuQueues, QueuesOnDifferentPartsOfABufferRunSideBySide) {
  const ls::device cpu{"cpu"};
  ls::set_thread_count(3);
  const ls::queue held{cpu}, free{cpu};
  const ls::buffer<int> data{free, 8};
  std::atomic<bool> go{false};
  ls::runtime::stream_of(held)->run_tasks(1, [&](std::int64_t) { go.wait(false); });
  held.fill(data.subbuffer(0, 4), 1);
  free.fill(data.subbuffer(4, 4), 2);
  EXPECT_EQ(data.subbuffer(4, 4).to_vector(), std::vector(4, 2));
  go = true;
  go.notify_all();
  EXPECT_EQ(data.to_vector(), (std::vector{1, 1, 1, 1, 2, 2, 2, 2}));
  ls::set_thread_count(0);
  EXPECT_ERROR(ls::value_error, "no native streams", ls::queue::borrow(cpu, nullptr));
}

TEST(Nvrtc, CompilesTheKernelVocabulary) {
  const auto fingerprint = ls::detail::fingerprint_of(ls::detail::signature<void, ls::span<float>, float>{});
  const std::string text = ls::runtime::kernel_source(source, "everything<float>", 2, fingerprint);
  try {
    EXPECT_TRUE(ls::cuda::nvrtc{90}.compile({.source = text, .uses_vocabulary = true}).starts_with("\177ELF"));
    const std::string namesake =
        ls::runtime::kernel_source("LS_FN void all(ls::span<float>, float) {}", "all", 2, fingerprint);
    EXPECT_NO_THROW(static_cast<void>(ls::cuda::nvrtc{90}.compile({.source = namesake, .uses_vocabulary = true})));
  } catch (const ls::missing_compiler& absent) {
    GTEST_SKIP() << absent.what();
  }
}

}  // namespace
