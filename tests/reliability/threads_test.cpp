// Eight threads on arrays. `make test-sanitizers` runs these under ThreadSanitizer.
#include "array/support.hpp"

#include <algorithm>
#include <barrier>
#include <thread>

namespace {

using namespace ls::testing;
using ls::array;

constexpr int crowd = 8;

/// Calls `work(k)` on all threads at once.
template <class Work>
void on_each_thread(Work work) {
  std::barrier start{crowd};
  std::vector<std::jthread> threads;
  for (int k = 0; k < crowd; ++k)
    threads.emplace_back([&, k] {
      start.arrive_and_wait();
      work(k);
    });
}

using Threads = compiled_on_each_device;
LOCKSTEP_ON_EACH_DEVICE(Threads);

TEST_P(Threads, GiveTheBitsOfOneThreadOnArraysOfTheirOwn) {
  const auto program = [](int k) {
    const auto rng = ls::random::default_rng(k);
    array x = rng.random(500 + k);
    for (int round = 0; round < 5; ++round) {
      for (int step = 0; step < 300; ++step) x = x * 0.999 + 0.001;
      x = ls::while_loop([](auto y) { return y < 2; }, [&](auto y) { return y + rng.random(500 + k); }, x);
      x = ls::cumsum(ls::sort(x))[rng.integers(0, 500, 500 + k)];
      x /= ls::max(x).item<double>();
    }
    return bits_of(x[x > 0.5]);
  };
  std::vector<std::vector<std::uint64_t>> found(crowd);
  on_each_thread([&](int k) { found[k] = program(k); });
  for (int k = 0; k < crowd; ++k) EXPECT_TRUE(found[k] == program(k)) << "thread " << k;
}

TEST_P(Threads, ReadAPendingArrayAndLeavePendingResults) {
  const array shared = ls::arange(1000, ls::float64) * 2;
  std::vector<array> results(crowd);
  on_each_thread([&](int k) {
    array own = ls::zeros(1000);
    for (int step = 0; step < 700; ++step) own += shared * k;
    results[k] = ls::sum(own);
  });
  for (int k = 0; k < crowd; ++k) EXPECT_EQ(results[k].item<double>(), 700.0 * k * 999000);
}

TEST_P(Threads, WriteTheirOwnRowsOfOneArray) {
  const array table = ls::zeros({crowd, 100}, ls::int64);
  on_each_thread([&](int k) {
    const array row = table[k];
    for (int step = 1; step <= 100; ++step) {
      row += k;
      if (step % 25 != 0) continue;
      EXPECT_EQ(ls::to_vector<std::int64_t>(row), std::vector<std::int64_t>(100, std::int64_t{step} * k));
    }
  });
  EXPECT_SAME(table, ls::broadcast_to(ls::reshape(ls::arange(crowd) * 100, {crowd, 1}), {crowd, 100}));
}

TEST_P(Threads, NeverSeeHalfOfAnUpdateAndLoseNone) {
  const array shared = ls::zeros(50'000, ls::int32);
  on_each_thread([&](int /*k*/) {
    for (int step = 0; step < 20; ++step) {
      shared += 1;
      const std::vector<int> seen = ls::to_vector<int>(shared);
      EXPECT_TRUE(seen == std::vector(seen.size(), seen[0]));
    }
  });
  EXPECT_EQ(shared[7].item<int>(), crowd * 20);
}

TEST_P(Threads, NeverGetTheSameDrawFromOneGenerator) {
  const auto shared = ls::random::default_rng(1), twin = ls::random::default_rng(1);
  std::vector<double> found(std::size_t{crowd} * 20), expected;
  on_each_thread([&](int k) {
    for (int step = 0; step < 20; ++step) found[k * 20 + step] = shared.random().item<double>();
  });
  while (expected.size() < found.size()) expected.push_back(twin.random().item<double>());
  EXPECT_TRUE(std::ranges::is_permutation(found, expected));
}

TEST_P(Threads, GetOnlyTheirOwnBadReads) {
  const array table = ls::arange(4);
  on_each_thread([&](int k) {
    for (int step = 0; step < 20; ++step) {
      const array read = table[ls::asarray({k})];
      if (k < 4) {
        EXPECT_EQ(read.item<int>(), k);
      } else {
        EXPECT_ERROR(ls::index_error, "index " + std::to_string(k), read.item<int>());
      }
    }
  });
}

}  // namespace
