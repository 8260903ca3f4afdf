// The programming model: indices, shared memory, warps, print and check, and mistakes in a launch.
#include <lockstep/kernel.hpp>

#include "runtime/kernel_devices.hpp"

#include <numeric>

namespace ls = lockstep;
using ls::index_t;

namespace {

using Kernels = ls::testing::with_queue;
LOCKSTEP_ON_EACH_DEVICE(Kernels);

LS_FN index_t flat(ls::dim3 at, ls::dim3 size) { return (at.z * size.y + at.y) * size.x + at.x; }

struct place {
  ls::dim3 thread, block, block_size, grid;
  int lane;
};

LS_FN void note_place(ls::span<place> out) {
  out[flat(ls::global_idx(), ls::global_dim())] = {ls::thread_idx(), ls::block_idx(), ls::block_dim(), ls::grid_dim(),
                                                   ls::lane_id()};
}

TEST_P(Kernels, EveryThreadKnowsItsPlace) {
  const ls::dim3 grid{3, 5U, std::size_t{2}}, block{8, 4, 3};
  const ls::buffer<place> out{queue(), 24 * 20 * 6};
  queue().launch<note_place>({.grid = grid, .block = block}, out);
  const std::vector<place> places = out.to_vector();
  for (index_t at = 0; at < out.size(); ++at) {
    const index_t x = at % 24, y = at / 24 % 20, z = at / 480;
    const place& got = places[at];
    ASSERT_EQ(got.thread, ls::dim3(x % 8, y % 4, z % 3));
    ASSERT_EQ(got.block, ls::dim3(x / 8, y / 4, z / 3));
    ASSERT_EQ(got.block_size, block);
    ASSERT_EQ(got.grid, grid);
    ASSERT_EQ(got.lane, flat(got.thread, block) % device().properties().warp_size);
  }
}

LS_FN void note_last(ls::span<index_t> out) {
  if (ls::block_idx().x != ls::grid_dim().x - 1 || ls::thread_idx().x != ls::block_dim().x - 1) return;
  out[0] = ls::global_idx().x;
  out[1] = ls::block_idx().x * ls::block_dim().x + ls::thread_idx().x;
}

TEST_P(Kernels, IndicesPassTwoToThe32) {
  if (device().id() == "reference") GTEST_SKIP() << "it shares its loop over the grid with cpu, and takes longer";
#ifndef NDEBUG
  if (!device().is_accelerator()) GTEST_SKIP() << "four billion threads take minutes in a debug build";
#endif
  constexpr index_t count = (index_t{1} << 32) + 1024;
  const ls::buffer<index_t> out{queue(), 2};
  queue().launch<note_last>({.threads = count, .block = 1024}, out);
  EXPECT_EQ(out.to_vector(), std::vector(2, count - 1));
}

LS_FN void note_shape(ls::span<ls::dim3> out) {
  if (ls::global_idx() != ls::dim3{0, 0, 0}) return;
  out[0] = ls::block_dim();
  out[1] = ls::global_dim();
}

TEST_P(Kernels, TheChosenBlockCoversTheThreadsWithinTheGridsLimits) {
  const ls::buffer<ls::dim3> out{queue(), 2};
  for (const ls::dim3 threads : {ls::dim3{1}, {3, 300}, {1000, 9}, {600, 3, 3}, {600, 1, 5}, {512, 140'000}}) {
    queue().launch<note_shape>({.threads = threads}, out);
    const std::vector<ls::dim3> got = out.to_vector();
    EXPECT_EQ(got[0].x * got[0].y * got[0].z, 256);
    EXPECT_TRUE(got[1].x >= threads.x && got[1].y >= threads.y && got[1].z >= threads.z);
  }
}

LS_FN void mandelbrot(ls::span<int> counts, int width, int height, int limit) {
  const auto [column, row, layer] = ls::global_idx();
  if (column >= width || row >= height) return;
  const float cx = -2.2f + (static_cast<float>(column) + 0.5f) * (3.0f / static_cast<float>(width));
  const float cy = -1.2f + (static_cast<float>(row) + 0.5f) * (2.4f / static_cast<float>(height));
  float x = 0, y = 0;
  int count = 0;
  for (; count < limit && x * x + y * y <= 4; ++count) {
    const float next = x * x - y * y + cx;
    y = 2 * x * y + cy;
    x = next;
  }
  counts[row * width + column] = count;
}

TEST_P(Kernels, MandelbrotHasTheSameBitsWhateverTheBlock) {
  const ls::buffer<int> counts{queue(), 640 * 480};
  for (const ls::launch_config& config :
       {ls::launch_config{.grid = {40, 30}, .block = {16, 16}}, {.threads = {640, 480}}}) {
    queue().fill(counts, 0);
    queue().launch<mandelbrot>(config, counts, 640, 480, 200);
    const auto got = counts.map_to_host();
    EXPECT_EQ(std::accumulate(got.begin(), got.end(), 0), 14435425);
  }
}

struct affine {
  double scale;
  short shift;
  ls::span<const double> in;
};

template <class T>
LS_FN void apply(ls::span<T> out, const affine& map, bool negate, T extra) noexcept {
  const auto i = ls::global_idx().x;
  if (i < out.size()) out[i] = static_cast<T>((map.in[i] * map.scale + map.shift) * (negate ? -1 : 1)) + extra;
}

TEST_P(Kernels, TemplatesTakeStructsAndConvertedScalars) {
  const ls::buffer<double> in{queue(), {1, 2, 3}};
  const ls::buffer<float> out{queue(), 3};
  ls::reset_stats();
  queue().launch<apply<float>>({.threads = 3}, out, affine{2, 10, in.span()}, true, 0.5);
  queue().launch<apply<float>>({.threads = 0}, out, affine{}, false, 0);
  EXPECT_EQ(out.to_vector(), (std::vector{-11.5f, -13.5f, -15.5f}));
  EXPECT_EQ(ls::stats().launches, 1);
}

/// Each round passes every value one thread on, through static and launch-sized memory in turn.
LS_FN void rotate(ls::span<int> values, int rounds, int sitting_out) {
  LS_SHARED int fixed[1024];
  const ls::span<int> sized = ls::shared_memory<int>();
  const ls::span<int> tail = sized.subspan(sized.size() - 1024);
  const index_t threads = ls::block_dim().x * ls::block_dim().y - sitting_out;
  const index_t me = flat(ls::thread_idx(), ls::block_dim()) - sitting_out;
  if (me < 0) return;
  int& mine = values[ls::block_idx().x * threads + me];
  for (int round = 0; round < rounds; ++round) {
    int* const through = round % 2 == 0 ? fixed : tail.data();
    through[flat(ls::thread_idx(), ls::block_dim()) - sitting_out] = mine;
    ls::barrier();
    mine = through[(me + 1) % threads];
  }
}

TEST_P(Kernels, ABarrierOrdersSharedMemory) {
  for (const auto& [block, sitting_out] : {std::pair{ls::dim3{1}, 0}, {33, 0}, {{32, 32}, 0}, {128, 64}}) {
    const int threads = static_cast<int>(block.x * block.y) - sitting_out, blocks = 9;
    std::vector<int> values(static_cast<std::size_t>(threads) * blocks);
    std::iota(values.begin(), values.end(), 0);
    const ls::buffer data{queue(), values};
    // More than the 48 KiB that CUDA grants unasked.
    queue().launch<rotate>({.grid = blocks, .block = block, .shared_bytes = 56 << 10}, data, 5, sitting_out);
    for (int& value : values) value = value / threads * threads + (value + 5) % threads;
    EXPECT_EQ(data.to_vector(), values) << threads;
  }
}

struct wide {
  double a;
  char b[5];
};

struct warp_results {
  int from_three, up, down, butterfly, neighbour;
  wide struct_down;
  ls::lane_mask thirds;
  bool any, all, none;
};

LS_FN void use_warp(ls::span<warp_results> out) {
  LS_SHARED int written[256];
  const int me = static_cast<int>(ls::thread_idx().x);
  warp_results& mine = out[ls::global_idx().x];
  mine.from_three = ls::shuffle(me, 3 + ls::warp_size());
  mine.up = ls::shuffle_up(me, 2);
  ls::barrier();
  mine.down = ls::shuffle_down(me, 5);
  mine.butterfly = ls::shuffle_xor(me, 1);
  mine.struct_down = ls::shuffle_down(wide{me * 0.5, {0, 0, 0, 0, static_cast<char>(me % 100)}}, 1);
  mine.thirds = ls::ballot(ls::lane_id() % 3 == 0);
  mine.any = ls::warp_any(me == 1);
  mine.all = ls::warp_all(me != 1);
  mine.none = ls::warp_any(false);
  written[me] = -me;
  ls::warp_barrier();
  mine.neighbour = written[me ^ 1];
}

TEST_P(Kernels, LanesExchangeValuesInWarpsOfAnySize) {
  constexpr int block = 138;  // the last warp is partial
  for (const int cpu_warp : {64, 32}) {
    ls::set_cpu_warp_size(cpu_warp);
    const int warp = device().properties().warp_size;
    const ls::buffer<warp_results> out{queue(), 3 * block};
    queue().launch<use_warp>({.grid = 3, .block = block}, out);
    const std::vector<warp_results> all = out.to_vector();
    for (int at = 0; at < 3 * block; ++at) {
      const warp_results& got = all[at];
      const int me = at % block, lane = me % warp, first = me - lane;
      ls::lane_mask thirds = 0;
      for (int each = 0; each < std::min(warp, block - first); each += 3) thirds |= ls::lane_mask{1} << each;
      ASSERT_EQ(got.from_three, first + 3);
      ASSERT_EQ(got.up, lane >= 2 ? me - 2 : me);
      ASSERT_EQ(got.butterfly, me ^ 1);
      ASSERT_EQ(got.neighbour, -(me ^ 1));
      ASSERT_EQ(got.thirds, thirds);
      ASSERT_EQ(std::tuple(got.any, got.all, got.none), std::tuple(first == 0, first != 0, false));
      if (me + 5 >= block) continue;
      ASSERT_EQ(got.down, lane + 5 < warp ? me + 5 : me);
      const int next = lane + 1 < warp ? me + 1 : me;
      ASSERT_EQ(std::pair(got.struct_down.a, +got.struct_down.b[4]), std::pair(next * 0.5, next % 100));
    }
  }
}

LS_FN void talk(float value) {
  if (ls::thread_idx().x % 40 != 0) return;
  ls::print("{} of {}: ", ls::thread_idx().x, ls::block_idx());
  ls::print("{} {:.2f} {:#x} {} {} {} {{}}\n", value, 2.0 / 3, ~0ULL, 'c', true, "text");
}

TEST_P(Kernels, PrintGivesTheSameTextInTheSameOrder) {
  ::testing::internal::CaptureStdout();
  queue().launch<talk>({.grid = {1, 3}, .block = 64}, 0.1f);
  queue().launch<talk>({.grid = 1, .block = 32}, 1e20f);
  queue().synchronize();
  const std::string rest = " 0.67 0xffffffffffffffff c true text {}\n";
  std::string expected;
  for (const char* block : {"0", "1", "2"}) {
    for (const char* thread : {"0", "40"}) expected += std::string{thread} + " of (0, " + block + ", 0): 0.1" + rest;
  }
  EXPECT_EQ(::testing::internal::GetCapturedStdout(), expected + "0 of (0, 0, 0): 1e+20" + rest);
}

constexpr int check_line = __LINE__ + 2;
LS_FN void require_other_than(index_t value, index_t forbidden) noexcept {
  ls::check(value != forbidden, "{} is forbidden", value);
}

LS_FN void picky(ls::span<int> out, index_t forbidden, bool after_barrier) {
  if (after_barrier) ls::barrier();
  require_other_than(ls::global_idx().x, forbidden);
  ls::check(forbidden >= -1);
  out[ls::global_idx().x] = 1;
  if (after_barrier) ls::barrier();
}

TEST_P(Kernels, AFailedCheckIsThrownOnceAndTheDeviceGoesOn) {
  const ls::buffer<int> out{queue(), 256};
  for (const bool after_barrier : {false, true}) {
    for (const int thread : {0, 7}) {
      queue().fill(out, 0);
      queue().launch<picky>({.grid = 4, .block = 64}, out, 128 + thread, after_barrier);
      EXPECT_ERROR(ls::kernel_error,
                   "kernel_test.cpp:" + std::to_string(check_line) + ": ls::check failed in thread (" +
                       std::to_string(thread) + ", 0, 0) of block (2, 0, 0): " + std::to_string(128 + thread) +
                       " is forbidden",
                   out.to_vector());
      EXPECT_EQ(out.to_vector()[128 + thread], 0);
    }
    queue().launch<picky>({.grid = 4, .block = 64}, out, -2, after_barrier);
    EXPECT_ERROR(ls::kernel_error, "kernel_test.cpp:" + std::to_string(check_line + 6) + ": ls::check failed",
                 ls::synchronize());
    queue().launch<picky>({.grid = 4, .block = 64}, out, -1, after_barrier);
    EXPECT_EQ(out.to_vector(), std::vector(256, 1));
  }
  EXPECT_ERROR(ls::kernel_error, "outside a kernel", ls::barrier());
}

LS_FN void nothing() {}

TEST_P(Kernels, ABadShapeIsRefusedWithItsLimit) {
  const auto launch = [&](ls::launch_config config) { queue().launch<nothing>(config); };
  EXPECT_ERROR(ls::value_error, "kernel nothing: a block of (32, 33, 1) is past the limit of 1024",
               launch({.grid = 1, .block = {32, 33}}));
  EXPECT_ERROR(ls::value_error, "limit of 1024", launch({.grid = 1, .block = {1LL << 32, 1LL << 32}}));
  EXPECT_ERROR(ls::value_error, "limit of 64 along z", launch({.grid = 1, .block = {1, 1, 128}}));
  EXPECT_ERROR(ls::value_error, "has no threads", launch({.grid = 1, .block = 0}));
  EXPECT_ERROR(ls::value_error, "limit of 65535 along y", launch({.grid = {1, 65536}, .block = 32}));
  EXPECT_ERROR(ls::value_error, "limit of 2147483647 along x", launch({.threads = 1LL << 40}));
  EXPECT_ERROR(ls::value_error, "negative", launch({.grid = -1, .block = 32}));
  EXPECT_ERROR(ls::value_error, "negative", launch({.threads = -1}));
  EXPECT_ERROR(ls::value_error, "either .grid and .block", launch({.grid = 4}));
  EXPECT_ERROR(ls::value_error, "either .grid and .block", launch({.threads = 4, .grid = 4}));
  const std::size_t most = device().properties().max_shared_bytes;
  EXPECT_ERROR(ls::value_error, "limit of " + std::to_string(most), launch({.threads = 1, .shared_bytes = most + 1}));
  launch({.threads = 1, .shared_bytes = most});

  const ls::buffer<index_t> foreign{ls::queue{ls::device{device().id() == "cpu" ? "reference" : "cpu"}}, 2};
  EXPECT_ERROR(ls::value_error, "a buffer of " + foreign.device().id() + " was passed to a queue of " + device().id(),
               queue().launch<note_last>({.threads = 1}, foreign));
  EXPECT_NO_THROW(queue().synchronize());
}

LS_FN void split_warp(ls::span<int> out) {
  if (ls::thread_idx().x < 40) out[0] = ls::shuffle(1, 0);
  ls::barrier();
}

LS_FN void throws_on_cpu([[maybe_unused]] int thread) {
  ls::barrier();
#ifndef LS_DETAIL_ON_GPU
  if (ls::thread_idx().x == thread) throw std::domain_error("planted");
#endif
  ls::barrier();
}

TEST(CpuKernels, WhatWouldHangAGpuOrThrowsIsReported) {
  const ls::queue queue{ls::device{"cpu"}};
  const ls::buffer<int> out{queue, 1};
  queue.launch<split_warp>({.grid = 1, .block = 64}, out);
  EXPECT_ERROR(ls::kernel_error, "thread 32 of block (0, 0, 0) is at this warp operation while thread 40",
               queue.synchronize());
  for (const int thread : {0, 9}) {
    queue.launch<throws_on_cpu>({.grid = 3, .block = 64}, thread);
    EXPECT_ERROR(std::domain_error, "planted", queue.synchronize());
  }
  queue.launch<throws_on_cpu>({.grid = 3, .block = 64}, -1);
  EXPECT_NO_THROW(queue.synchronize());
}

}  // namespace

#ifdef __CUDACC__

namespace {

using BesideCuda = ls::testing::with_queue;
LOCKSTEP_ON_DEVICES(BesideCuda, "cuda");

__global__ void slowly_count(int* values) {
  for (const long long start = clock64(); clock64() - start < 20'000'000;) {
  }
  values[threadIdx.x] += static_cast<int>(threadIdx.x);
}

LS_FN void twice(ls::span<int> values) { values[ls::global_idx().x] *= 2; }

TEST_P(BesideCuda, ABorrowedStreamAndPointerKeepTheirOwnersOrder) {
  cudaStream_t stream = nullptr;
  int* pointer = nullptr;
  ASSERT_EQ(cudaStreamCreate(&stream), cudaSuccess);
  ASSERT_EQ(cudaMalloc(&pointer, 32 * sizeof(int)), cudaSuccess);
  const auto borrowed = ls::queue::borrow(device(), stream);
  const auto values = ls::buffer<int>::borrow(borrowed, pointer, 32);
  const ls::buffer<int> ours{borrowed, 32};
  EXPECT_EQ(borrowed.native_handle(), stream);

  ls::reset_stats();
  borrowed.fill(values, 1);
  slowly_count<<<1, 32, 0, stream>>>(pointer);
  borrowed.launch<twice>({.threads = 32, .block = 32}, values);
  borrowed.launch<twice>({.threads = 32, .block = 32}, ls::span<int>{pointer, 32});
  borrowed.copy(values, ours);
  EXPECT_EQ(ls::stats().bytes_to_device + ls::stats().bytes_to_host, 0);

  // The other way round: their kernel in our stream, on our memory, after our event.
  const ls::event copied = borrowed.record();
  auto* const our_stream = static_cast<cudaStream_t>(queue().native_handle());
  ASSERT_EQ(cudaStreamWaitEvent(our_stream, static_cast<cudaEvent_t>(copied.native_handle())), cudaSuccess);
  slowly_count<<<1, 32, 0, our_stream>>>(ours.native_handle());
  std::vector<int> got(32);
  queue().copy(ours, got);
  for (int at = 0; at < 32; ++at) EXPECT_EQ(got[at], (1 + at) * 4 + at);

  EXPECT_ERROR(ls::value_error, "cannot reach", ls::buffer<int>::borrow(borrowed, got.data(), 32));
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
  // As in most CUDA programs, these go before the destructors of what borrowed them.
  EXPECT_EQ(cudaStreamDestroy(stream), cudaSuccess);
  EXPECT_EQ(cudaFree(pointer), cudaSuccess);
}

TEST_P(BesideCuda, TheLegacyStreamCanBeBorrowed) {
  const auto legacy = ls::queue::borrow(device(), nullptr);
  const ls::buffer values{legacy, std::vector(32, 1)};
  slowly_count<<<1, 32>>>(values.native_handle());
  legacy.launch<twice>({.threads = 32, .block = 32}, values);
  EXPECT_EQ(values.to_vector()[31], 64);
}

TEST_P(BesideCuda, StaticSharedMemoryCountsTowardsTheLimit) {
  const ls::buffer<int> data{queue(), 32};
  EXPECT_ERROR(ls::value_error, "4096 bytes of static shared memory",
               queue().launch<rotate>({.grid = 1, .block = 32, .shared_bytes = device().properties().max_shared_bytes},
                                      data, 1, 0));
}

LS_FN void chatter() { ls::print("."); }

TEST_P(BesideCuda, LostOutputIsReported) {
  ::testing::internal::CaptureStdout();
  ::testing::internal::CaptureStderr();
  queue().launch<chatter>({.threads = 10'000});
  queue().synchronize();
  queue().launch<chatter>({.grid = 1, .block = 32});
  queue().synchronize();
  EXPECT_PRED_FORMAT2(::testing::IsSubstring, "output of ls::print was lost", ::testing::internal::GetCapturedStderr());
  EXPECT_EQ(::testing::internal::GetCapturedStdout().size(), 8192U + 32);
}

}  // namespace

#endif
