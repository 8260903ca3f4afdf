// Memory that runs out, and memory that must not grow.
#include "array/support.hpp"

#include <malloc.h>

#include <functional>
#include <future>

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
extern "C" std::size_t __sanitizer_get_current_allocated_bytes();
#endif

namespace {

using namespace ls::testing;
using ls::array;

constexpr std::int64_t mebibyte = 1 << 20;

std::int64_t heap_bytes() {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  return static_cast<std::int64_t>(__sanitizer_get_current_allocated_bytes());
#else
  const struct mallinfo2 heap = mallinfo2();
  return static_cast<std::int64_t>(heap.uordblks + heap.hblkhd);
#endif
}

/// Leaves a device this much room beyond what it holds, for as long as it lives.
class room {
public:
  room(ls::device on, std::int64_t bytes) : on_(on) {
    on.release_memory();
    on.set_memory_limit(on.memory_held() + bytes);
  }
  room(const room&) = delete;
  room& operator=(const room&) = delete;
  ~room() { on_.set_memory_limit(0); }

private:
  ls::device on_;
};

using FullMemory = compiled_on_each_device;
LOCKSTEP_ON_EACH_DEVICE(FullMemory);

// Each step runs with more and more room, so that each of its allocations is once the one that fails.
TEST_P(FullMemory, LeavesNoStepHalfDone) {
  constexpr std::int64_t size = 1 << 14, bytes = 8 * size;
  const auto rng = ls::random::default_rng(1);
  const array start = ls::eval(rng.random(size)), places = ls::eval(rng.integers(0, size, size));
  const std::vector<std::uint64_t> start_bits = bits_of(start);
  const ls::slice left{0, -1}, right{1, size};
  const std::vector<std::pair<const char*, std::function<array(const array&)>>> steps{
      {"sort and scan", [](const array& a) { return ls::cumsum(ls::sort(a)) + a; }},
      {"mask", [](const array& a) { return array{a[a > 0.1]} * 2; }},
      {"transform", [](const array& a) { return ls::fft::irfft(ls::fft::rfft(a) * 2); }},
      {"product",
       [](const array& a) { return ls::matmul(ls::reshape(a, {128, 128}), ls::reshape(a + 1, {128, 128})); }},
      {"scatter",
       [&](const array& a) {
         array sums = ls::copy(a);
         ls::scatter_add(sums, {places}, a);
         return sums;
       }},
      {"stencil", [&](const array& a) {
         array u = ls::copy(a);
         for (int step = 0; step < 300; ++step) u[right] = 0.5 * (u[left] + u[right]);
         return u;
       }}};

  for (const auto& [name, step] : steps) {
    SCOPED_TRACE(name);
    const std::vector<std::uint64_t> expected = bits_of(step(start + 1 - 0.95));
    int refusals = 0;
    for (bool fits = false; !fits; refusals += fits ? 0 : 1) {
      ASSERT_LT(refusals, 200);
      const array a = ls::eval(start + 1);
      a -= 0.95;  // done in place by the flush that fails, and then it must not be done again
      try {
        const room little{device(), refusals * bytes / 2};
        ls::eval(step(a));
        fits = true;
      } catch (const ls::out_of_memory& full) {
        EXPECT_PRED_FORMAT2(::testing::IsSubstring, "in use and a limit of", full.what());
      }
      EXPECT_TRUE(bits_of(step(a)) == expected) << "after " << refusals << " refusals";
    }
    EXPECT_GT(refusals, 0);
  }
  EXPECT_TRUE(bits_of(start) == start_bits);
}

TEST_P(FullMemory, StopsALoopAtAStepFromWhichItGoesOn) {
  const flush_bound early{256};
  const array x = ls::eval(ls::zeros(mebibyte / 8));
  const room little{device(), 20 * mebibyte};
  array ballast = ls::eval(ls::zeros(16 * mebibyte / 8));
  std::vector<array> frames;
  int refusals = 0;
  for (int step = 0; step < 1000;) {
    try {
      if (std::ssize(frames) * 100 == step) frames.push_back(x + 0.5);
      x += 1;
      ++step;
    } catch (const ls::out_of_memory&) {
      ASSERT_EQ(++refusals, 1);
      ballast = {};
    }
  }
  EXPECT_EQ(refusals, 1);
  EXPECT_EQ(x[9].item<int>(), 1000);
  for (int k = 0; k < 10; ++k) EXPECT_EQ(frames.at(k)[9].item<double>(), 100 * k + 0.5);
}

TEST_P(FullMemory, IsAnErrorOnlyForThoseWhoReadWhatDoesNotFit) {
  const room little{device(), 4 * mebibyte};
  const array small = ls::eval(ls::ones(1)), large = ls::arange(mebibyte);
  // With this many shapes, the library clears up, and first computes what is pending.
  for (int size = 1; size < 70'000; ++size) static_cast<void>(ls::broadcast_to(small, size));
  EXPECT_EQ((small + 1).item<int>(), 2);
  EXPECT_ERROR(ls::out_of_memory, "cannot allocate 8.00 MiB", ls::eval(large));
}

class FlatMemory : public compiled_on_each_device {
protected:
  /// A tenth of the steps brings the caches to their size, and the others must add nothing to them.
  static void expect_flat(int steps, const std::function<void(int)>& step) {
    const ls::statistics first = counted([&] {
      for (int k = 0; k < steps / 10; ++k) step(k);
    });
    const std::int64_t heap = heap_bytes();
    std::int64_t highest = heap;
    const ls::statistics rest = counted([&] {
      for (int k = steps / 10; k < steps; ++k) {
        step(k);
        if (k % 1000 == 0) highest = std::max(highest, heap_bytes());
      }
    });
    EXPECT_LE(rest.bytes_in_use, first.bytes_in_use + 4096);
    EXPECT_LE(rest.peak_bytes_in_use, first.peak_bytes_in_use + mebibyte);
    EXPECT_LT(highest - heap, 32 * mebibyte);  // the tape, and the work in the queue
    // A GPU's compiler and driver keep some for each new kernel.
    EXPECT_LT(heap_bytes() - heap, (2 + 4 * rest.kernels_loaded) * mebibyte);
  }
};
LOCKSTEP_ON_EACH_DEVICE(FlatMemory);

TEST_P(FlatMemory, OverAMillionStepsThatNobodyReads) {
  array x = ls::zeros(16);
  expect_flat(1'000'000, [&](int step) { x = x + step % 3; });
  EXPECT_EQ(x[0].item<int>(), 999'999);
}

TEST_P(FlatMemory, OverStepsThatFitNoOneKernelAndCheckIndices) {
  const array next = ls::eval((ls::arange(16) + 1) % 16);
  array x = ls::arange(16), total = ls::zeros({}, ls::int64);
  expect_flat(50'000, [&](int /*step*/) {
    x = x[next];
    total = total + ls::sum(x);
  });
  EXPECT_EQ(total.item<int>(), 50'000 * 120);
}

class LargeTemporaries : public compiled_on_each_device {
protected:
  static constexpr std::int64_t size = 4 * mebibyte, bytes = 4 * size;

  /// The most memory of a loop that sums an array from `make(step)` each step. Each element of that is `step`.
  static std::int64_t peak_of(int steps, const std::function<array(int)>& make) {
    array total = ls::zeros({}, ls::int64);
    const ls::statistics counts = counted([&] {
      for (int step = 0; step < steps; ++step) total = total + ls::sum(make(step)[ls::slice{0, size, 4096}]);
    });
    EXPECT_EQ(total.item<std::int64_t>(), size / 4096 * steps * (steps - 1) / 2);
    return counts.peak_bytes_in_use - counts.bytes_in_use;
  }
};
LOCKSTEP_ON_EACH_DEVICE(LargeTemporaries);

TEST_P(LargeTemporaries, ThatAreComputedShareTheirMemory) {
  const auto stored = [](int step) {
    array made = ls::full(size, step, ls::int32);
    made[1] = 0;
    return made;
  };
  EXPECT_LE(peak_of(20, stored), 3 * bytes);
  EXPECT_LE(peak_of(20, [&](int step) { return ls::eval(stored(step)); }), 3 * bytes);
}

// Pending work keeps about 256 MiB of arrays that the program has dropped.
TEST_P(LargeTemporaries, FromTheHostDoNotPileUp) {
  const auto uploaded = [](int step) { return ls::asarray(std::vector(size, step)); };
  EXPECT_LE(peak_of(40, uploaded), 256 * mebibyte + 3 * bytes);
}

TEST_P(LargeTemporaries, FromAnotherThreadDoNotPileUp) {
  const auto loaded = [](int step) {
    return std::async(std::launch::async, [step] { return ls::eval(ls::full(size, step, ls::int32)); }).get();
  };
  EXPECT_LE(peak_of(40, loaded), (256 + 32) * mebibyte + 3 * bytes);
}

}  // namespace
