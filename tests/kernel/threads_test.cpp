// What threads compute together: atomics, reductions and scans.
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <lockstep/kernel.hpp>
#include <numeric>
#include <span>
#include <vector>

#include "math/arguments.hpp"
#include "runtime/kernel_devices.hpp"

namespace ls = lockstep;
using ls::index_t;

namespace {

using KernelThreads = ls::testing::with_queue;
LOCKSTEP_ON_EACH_DEVICE(KernelThreads);

constexpr int blocks = 40;
constexpr int block = 100;
constexpr int threads = blocks * block;

template <class T>
struct tallies {
  T sum, countdown, least, greatest, last, by_cas, block_sums;
};

/// Thread i brings i - 1000, which wraps for unsigned types.
template <class T>
LS_FN T contribution(index_t i) {
  return static_cast<T>(i - 1000);
}

template <class T>
LS_FN void tally(ls::span<tallies<T>> all, ls::span<T> tickets, ls::span<T> displaced) {
  LS_SHARED T block_sum;
  const auto i = ls::global_idx().x;
  const T mine = contribution<T>(i);
  tallies<T>& to = all[0];
  if (ls::thread_idx().x == 0) ls::atomic_store(block_sum, 0);
  ls::barrier();
  ls::atomic_add(block_sum, mine);
  ls::atomic_add(to.sum, mine);
  tickets[i] = ls::atomic_sub(to.countdown, 1);
  ls::atomic_min(to.least, mine);
  ls::atomic_max(to.greatest, mine);
  displaced[i] = ls::atomic_exchange(to.last, mine);
  for (T seen = ls::atomic_load(to.by_cas), found; (found = ls::atomic_cas(to.by_cas, seen, seen + 2)) != seen;) {
    seen = found;
  }
  ls::barrier();
  if (ls::thread_idx().x == 0) ls::atomic_add(to.block_sums, block_sum);
}

template <class T>
void expect_no_update_lost(const ls::queue& queue) {
  const ls::buffer<tallies<T>> all{queue, {tallies<T>{0, threads, 5, 5, 5, 0, 0}}};
  const ls::buffer<T> tickets{queue, threads}, displaced{queue, threads};
  queue.launch<tally<T>>({.grid = blocks, .block = block}, all, tickets, displaced);

  std::vector<T> brought(threads), each_ticket(threads);
  for (int i = 0; i < threads; ++i) brought[i] = contribution<T>(i);
  std::iota(each_ticket.begin(), each_ticket.end(), T{1});
  const tallies<T> got = all.to_vector()[0];
  EXPECT_EQ(got.sum, std::accumulate(brought.begin(), brought.end(), T{0}));  // exact in float too, in any order
  EXPECT_EQ(got.block_sums, got.sum);
  EXPECT_EQ(got.least, std::ranges::min(brought));
  EXPECT_EQ(got.greatest, std::ranges::max(brought));
  EXPECT_EQ(got.by_cas, T{2 * threads});

  const auto sorted = [](std::vector<T> values, T one_more) {
    values.push_back(one_more);
    std::sort(values.begin(), values.end());
    return values;
  };
  EXPECT_EQ(sorted(tickets.to_vector(), got.countdown), sorted(each_ticket, 0));
  EXPECT_EQ(sorted(displaced.to_vector(), got.last), sorted(brought, 5));
}

TEST_P(KernelThreads, AtomicsLoseNoUpdateAndReturnWhatTheyFound) {
  expect_no_update_lost<int>(queue());
  expect_no_update_lost<unsigned>(queue());
  expect_no_update_lost<std::int64_t>(queue());
  expect_no_update_lost<unsigned long long>(queue());
  expect_no_update_lost<float>(queue());
  expect_no_update_lost<double>(queue());
}

template <class T>
LS_FN void mark_bits(ls::span<T> words) {
  const T bit = T{1} << ls::global_idx().x % (8 * sizeof(T) - 2);
  ls::atomic_or(words[0], bit);
  ls::atomic_and(words[1], ~bit);
  ls::atomic_xor(words[2], static_cast<T>(ls::global_idx().x + 1));
}

TEST_P(KernelThreads, BitwiseAtomicsWork) {
  const ls::buffer<unsigned> narrow{queue(), {0U, ~0U, 0U}};
  const ls::buffer<std::int64_t> wide{queue(), {0, -1, 0}};
  queue().launch<mark_bits<unsigned>>({.grid = blocks, .block = block}, narrow);
  queue().launch<mark_bits<std::int64_t>>({.grid = blocks, .block = block}, wide);
  static_assert(threads % 4 == 0, "the exclusive or of 1 to n is then n");
  EXPECT_EQ(narrow.to_vector(), (std::vector<unsigned>{0x3fffffff, 0xc0000000, threads}));
  EXPECT_EQ(wide.to_vector(), (std::vector<std::int64_t>{(1LL << 62) - 1, -(1LL << 62), threads}));
}

LS_FN void extremes(ls::span<const float> values, ls::span<float> out) {
  ls::atomic_min(out[0], values[ls::global_idx().x]);
  ls::atomic_max(out[1], values[ls::global_idx().x]);
}

TEST_P(KernelThreads, AtomicExtremesOrderZerosAndKeepNan) {
  const auto extremes_of = [&](const std::vector<float>& values) {
    const ls::buffer<float> out{queue(), {1.0F, -1.0F}};
    queue().launch<extremes>({.grid = values.size(), .block = 1}, ls::buffer{queue(), values}, out);
    return out.to_vector();
  };
  for (const auto& zeros : {extremes_of({0.0F, -0.0F}), extremes_of({-0.0F, 0.0F})}) {
    EXPECT_TRUE(ls::testing::identical(zeros[0], -0.0F) && ls::testing::identical(zeros[1], 0.0F));
  }
  const auto with_nan = extremes_of({-3, std::numeric_limits<float>::quiet_NaN(), 3});
  EXPECT_TRUE(std::isnan(with_nan[0]) && std::isnan(with_nan[1]));
}

/// Whichever block ends last adds up what the others wrote.
LS_FN void last_block_adds(ls::span<int> parts, ls::span<int> finished, ls::span<int> total) {
  parts[ls::block_idx().x] = static_cast<int>(ls::block_idx().x);
  ls::memory_fence();
  if (ls::atomic_add(finished[0], 1) + 1 != ls::grid_dim().x) return;
  ls::memory_fence();
  for (const int part : parts) total[0] += part;
}

TEST_P(KernelThreads, AFencePublishesToOtherBlocks) {
  const ls::buffer<int> parts{queue(), 1000}, finished{queue(), {0}}, total{queue(), {0}};
  queue().launch<last_block_adds>({.grid = 1000, .block = 1}, parts, finished, total);
  EXPECT_EQ(total.to_vector()[0], 999 * 1000 / 2);
}

/// Neither associative nor commutative, so its result spells out the tree that made it.
struct scramble {
  LS_FN std::uint64_t operator()(std::uint64_t left, std::uint64_t right) const {
    return ls::rotl(left * 0x9e3779b97f4a7c15, 23) + right * 0xbf58476d1ce4e5b9;
  }
};

template <class T, class Combine>
T tree_reduce(std::span<const T> values, Combine combine) {
  if (values.size() == 1) return values[0];
  const std::size_t half = std::bit_ceil(values.size()) / 2;
  return combine(tree_reduce(values.first(half), combine), tree_reduce(values.subspan(half), combine));
}

template <class T, class Combine>
void sklansky_scan(std::span<T> values, Combine combine) {
  if (values.size() == 1) return;
  const std::size_t half = std::bit_ceil(values.size()) / 2;
  sklansky_scan(values.first(half), combine);
  sklansky_scan(values.subspan(half), combine);
  for (T& value : values.subspan(half)) value = combine(values[half - 1], value);
}

template <class T>
using collected = ls::tuple<T, T, T>;  // the reduction, the inclusive scan and the exclusive scan

template <class T, class Combine>
LS_FN void collect(ls::span<const T> values, ls::span<collected<T>> of_warp, ls::span<collected<T>> of_block) {
  const ls::dim3 at = ls::thread_idx(), size = ls::block_dim();
  const auto i = ((ls::block_idx().x * size.z + at.z) * size.y + at.y) * size.x + at.x;
  const Combine combine;
  // The first round leaves other values in the operations' shared memory.
  for (int round = 0; round < 2; ++round) {
    const T mine = round == 0 ? T{1} : values[i];
    of_warp[i] = {ls::warp_reduce(mine, combine), ls::warp_inclusive_scan(mine, combine),
                  ls::warp_exclusive_scan(mine, 0, combine)};
    of_block[i] = {ls::block_reduce(mine, combine), ls::block_inclusive_scan(mine, combine),
                   ls::block_exclusive_scan(mine, 0, combine)};
  }
}

template <class T, class Combine>
void expect_group(std::span<const T> values, std::span<const collected<T>> got) {
  const T total = tree_reduce(values, Combine{});
  std::vector<T> scanned(values.begin(), values.end());
  sklansky_scan(std::span{scanned}, Combine{});
  for (std::size_t i = 0; i < values.size(); ++i) {
    ASSERT_EQ(got[i].first, total) << "thread " << i << " of " << values.size();
    ASSERT_EQ(got[i].second, scanned[i]) << "thread " << i << " of " << values.size();
    ASSERT_EQ(got[i].third, i == 0 ? 0 : scanned[i - 1]) << "thread " << i << " of " << values.size();
  }
}

template <class T, class Combine>
void expect_fixed_order(const ls::queue& queue, ls::dim3 shape, std::size_t warp) {
  const auto size = static_cast<std::size_t>(shape.x * shape.y * shape.z);
  std::vector<T> values(2 * size);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<T>(1e9 * ls::philox{1}.uniform<double>(i));
  const ls::buffer<collected<T>> of_warp{queue, values.size()}, of_block{queue, values.size()};
  queue.launch<collect<T, Combine>>({.grid = 2, .block = shape}, ls::buffer{queue, values}, of_warp, of_block);
  const auto warps = of_warp.to_vector(), whole = of_block.to_vector();
  for (std::size_t start = 0; start < values.size(); start += size) {
    expect_group<T, Combine>({&values[start], size}, {&whole[start], size});
    for (std::size_t first = start; first < start + size; first += warp) {
      const std::size_t lanes = std::min(warp, start + size - first);
      expect_group<T, Combine>({&values[first], lanes}, {&warps[first], lanes});
    }
  }
}

TEST_P(KernelThreads, ReductionsAndScansKeepTheirOrderForAnyBlockAndWarp) {
  const int usual = ls::get_cpu_warp_size();
  for (const int warp :
       device().is_accelerator() ? std::vector{device().properties().warp_size} : std::vector{32, 64}) {
    ls::set_cpu_warp_size(warp);
    for (const ls::dim3 shape :
         std::vector<ls::dim3>{1, 2, 7, 32, 33, 64, 65, 100, 256, 737, 1024, {7, 5, 3}, {16, 12}}) {
      expect_fixed_order<std::uint64_t, scramble>(queue(), shape, warp);
      expect_fixed_order<float, ls::add_op>(queue(), shape, warp);
    }
    expect_fixed_order<int, ls::min_op>(queue(), 100, warp);
  }
  ls::set_cpu_warp_size(usual);
}

}  // namespace
