// Kernels with one mistake each, and their mended twins: `mistakes NAME` and `mistakes NAME mended`.
// A comment names each line that a report must point to.
#include <lockstep/kernel.hpp>

#include <cstdio>
#include <cstring>
#include <string>

namespace ls = lockstep;

constexpr int block = 64, size = 2 * block;
using ints = ls::span<int>;

LS_FN void no_divisor(ints data, bool mended) {
  const auto i = ls::global_idx().x;
  if (!mended || i != 70) data[i] = 1000 % static_cast<int>(i - 70);  // no_divisor
}

// Out of bounds

LS_FN void past_span(ints data, bool mended) {
  const ints most = data.subspan(0, 100);
  const auto i = ls::global_idx().x;
  if (!mended || i < most.size()) most[i] = 1;  // past_span
}

LS_FN void past_pointer(ints data, bool mended) {
  const auto i = ls::global_idx().x;
  if (!mended || i == 0) data.data()[i + 1] = 1;  // past_pointer
}

LS_FN void before_pointer(ints data, bool mended) {
  const auto i = ls::global_idx().x;
  if (!mended || i > 0) data.data()[i - 1] = 1;  // before_pointer
}

LS_FN void wild_pointer(ints data, bool mended) {
  int* const somewhere = mended ? data.data() : nullptr;
  somewhere[ls::global_idx().x] = 1;  // wild_pointer
}

LS_FN void past_row(ints data, bool mended) {
  const auto i = ls::global_idx().x;
  const auto matrix = ls::mdspan<int, 2>{data, {2, block}};
  matrix(mended ? i / block : 0, mended ? i % block : i) = 1;  // past_row
}

LS_FN void past_shared(ints /*data*/, bool mended) {
  LS_SHARED int tile[block];
  tile[ls::thread_idx().x + (mended ? 0 : 1)] = 1;  // past_shared
  ls::barrier();
  ls::check(tile[1] == 1);
}

LS_FN void past_launch_shared(ints /*data*/, bool mended) {
  ls::shared_memory<int>().data()[ls::thread_idx().x + (mended ? 0 : 1)] = 1;  // past_launch_shared
}

LS_FN void past_local(ints data, bool mended) {
  const int weights[3] = {1, 2, 1};
  const int i = static_cast<int>(ls::global_idx().x);
  data[i] = weights[i % 3 - (mended ? 0 : 1)];  // past_local
}

// Races

LS_FN void shared_read_race(ints data, bool mended) {
  LS_SHARED int tile[block];
  const auto thread = ls::thread_idx().x;
  tile[thread] = 0;
  ls::barrier();
  tile[thread] = 1;  // shared_read_race:other
  if (mended) ls::barrier();
  if (thread > 0) data[ls::global_idx().x] = tile[thread - 1];  // shared_read_race
}

LS_FN void shared_overwrite_race(ints data, bool mended) {
  const ints tile = ls::shared_memory<int>();
  const auto thread = ls::thread_idx().x;
  tile[thread] = 0;
  ls::barrier();
  data[ls::global_idx().x] = tile[block - 1];  // shared_overwrite_race:other
  if (mended) ls::barrier();
  tile[thread] = 1;  // shared_overwrite_race
}

LS_FN void warp_race(ints data, bool mended) {
  LS_SHARED int tile[block];
  const auto thread = ls::thread_idx().x;
  tile[thread] = 1;  // warp_race:other
  const int own = ls::shuffle_xor(1, 1);
  if (mended) ls::warp_barrier();
  data[ls::global_idx().x] = own + tile[thread ^ 1];  // warp_race
}

LS_FN void two_warps_race(ints data, bool mended) {
  LS_SHARED int flag;
  const auto thread = ls::thread_idx().x;
  if (thread == 0) flag = 1;  // two_warps_race:other
  mended ? ls::barrier() : ls::warp_barrier();
  data[ls::global_idx().x] = flag;  // two_warps_race
}

LS_FN void count(int& counter) {
  counter += 1;  // counter_race
}

LS_FN void counter_race(ints data, bool mended) {
  if (mended) ls::atomic_add(data[0], 1);
  if (!mended) count(data[0]);  // counter_race:other
}

LS_FN void block_race(ints data, bool mended) {
  const auto i = ls::global_idx().x;
  data[i] = 1;  // block_race:other
  ls::barrier();
  ls::check(data[mended ? i ^ 1 : i % block] == 1);  // block_race
}

LS_FN void half_atomic_race(ints data, bool mended) {
  ls::atomic_add(data[0], 1);                                                                 // half_atomic_race:other
  if (ls::global_idx().x == size - 1) data[1] = mended ? ls::atomic_load(data[0]) : data[0];  // half_atomic_race
}

LS_FN void byte_race(ints data, bool mended) {
  const auto i = ls::global_idx().x;
  if (i == 0) data[0] = 1;                                         // byte_race:other
  reinterpret_cast<char*>(data.data())[i + (mended ? 4 : 0)] = 1;  // byte_race
}

LS_FN void copy_race(ints data, bool mended) {
  const int pair[2] = {1, 2};
  const auto i = ls::global_idx().x;
  if (i + 1 < size) std::memcpy(&data[i], pair, mended ? 4 : 8);  // copy_race
}

/// The block that finishes last adds up what all have left.
LS_FN void handover_race(ints data, bool mended) {
  LS_SHARED bool last;
  const auto thread = ls::thread_idx().x;
  if (thread == 1) data[1 + ls::block_idx().x] = 1;  // handover_race:other
  ls::barrier();
  if (thread == 0) {
    if (mended) ls::memory_fence();
    last = ls::atomic_add(data[0], 1) == 1;
    if (mended) ls::memory_fence();
  }
  ls::barrier();
  if (last && thread == 2) data[3] = data[1] + data[2];  // handover_race
}

// Unwritten memory

LS_FN void unwritten_shared(ints data, bool mended) {
  LS_SHARED int tile[block];
  const auto thread = ls::thread_idx().x;
  if (mended || ls::global_idx().x != block + 5) tile[thread] = 1;
  ls::barrier();
  data[ls::global_idx().x] = tile[thread];  // unwritten_shared
}

LS_FN void unwritten_counter(ints /*data*/, bool mended) {
  LS_SHARED int total;
  if (mended && ls::thread_idx().x == 0) total = 0;
  ls::barrier();
  ls::atomic_add(total, 1);  // unwritten_counter
}

LS_FN void unwritten_buffer(ints data, bool /*mended*/) {
  data[ls::global_idx().x] *= 2;  // unwritten_buffer
}

// Barriers and warp operations

LS_FN void early_return(ints /*data*/, bool mended) {
  if (!mended && ls::global_idx().x >= 100) return;
  ls::barrier();  // early_return
}

LS_FN void wait() {
  ls::barrier();  // two_barriers
}

LS_FN void two_barriers(ints data, bool mended) {
  if (mended || ls::thread_idx().x < 32) {
    wait();
  } else {
    data[ls::global_idx().x] = 1;
    wait();  // two_barriers:other
  }
}

LS_FN void uneven_loop(ints /*data*/, bool mended) {
  for (auto i = mended ? 0 : ls::thread_idx().x; i < 100; i += block) ls::barrier();  // uneven_loop
}

LS_FN void half_shuffle(ints data, bool mended) {
  if (mended || ls::lane_id() < 16) data[ls::global_idx().x] = ls::shuffle_down(1, 1);  // half_shuffle
  ls::barrier();                                                                        // half_shuffle:other
}

LS_FN void odd_vote(ints data, bool mended) {
  if (mended || ls::lane_id() % 2 == 1) data[ls::global_idx().x] = ls::warp_any(true);  // odd_vote
}

// What is no mistake

struct padded {
  char tag;
  double value;
};

LS_FN int depth(int n) { return n == 0 ? 0 : 1 + depth(n - 1); }

LS_FN void fine(ls::span<padded> records, ls::span<float> totals) {
  const auto i = ls::global_idx().x;
  const bool inside = i < records.size();
  if (inside) {
    records[i].tag = 'a';
    records[i].value = depth(100);
  }
  const padded copy = inside ? records[i] : padded{};
  ls::atomic_add(totals[0], static_cast<float>(copy.value));
  ls::atomic_max(totals[1], static_cast<float>(i));
  if (ls::block_idx().x % 2 == 1) ls::barrier();
  if (ls::thread_idx().x >= ls::warp_size()) ls::check(ls::ballot(true) == 0xFFFF);  // the last warp is not full

  while (ls::atomic_cas(totals[2], 0.0F, 1.0F) != 0) {
  }
  ls::memory_fence();
  totals[3] += 1;
  ls::memory_fence();
  ls::atomic_store(totals[2], 0.0F);
}

int main(int argc, char** argv) {
  const std::string name = argv[1];
  const bool mended = argc > 2;
  const ls::queue queue{ls::default_device()};
  const ls::launch_config config{.grid = 2, .block = block, .shared_bytes = block * sizeof(int)};
  ls::buffer<int> data{queue, size};  // allocation

  if (name == "unwritten_buffer") {
    // A copy of unwritten memory is unwritten too.
    ls::buffer<int> source{queue, size};
    {
      auto host = source.map_to_host();
      for (int i = 0; i < size; ++i) {
        if (mended || i != 70) host[i] = i;
      }
    }
    queue.copy(source, data);
  } else {
    queue.fill(data, 0);
  }

#define TRY(kernel) \
  if (name == #kernel) queue.launch<kernel>(config, data, mended)
  TRY(no_divisor);
  TRY(past_span);
  TRY(past_pointer);
  TRY(before_pointer);
  TRY(wild_pointer);
  TRY(past_row);
  TRY(past_shared);
  TRY(past_launch_shared);
  TRY(past_local);
  TRY(shared_read_race);
  TRY(shared_overwrite_race);
  TRY(warp_race);
  TRY(two_warps_race);
  TRY(counter_race);
  TRY(block_race);
  TRY(half_atomic_race);
  TRY(byte_race);
  TRY(copy_race);
  TRY(handover_race);
  TRY(unwritten_shared);
  TRY(unwritten_counter);
  TRY(unwritten_buffer);
  TRY(early_return);
  TRY(two_barriers);
  TRY(uneven_loop);
  TRY(half_shuffle);
  TRY(odd_vote);

  if (name == "fine") {
    ls::buffer<padded> records{queue, 100};
    ls::buffer<float> totals{queue, 4};
    queue.fill(totals, 0.0F);
    for (int launch = 0; launch < 2; ++launch) queue.launch<fine>({.grid = 3, .block = 48}, records, totals);
    for (const float total : totals.map_to_host()) std::printf("%g ", total);
  }
  if (name == "from_text") {
    const auto kernel = ls::compile<void(ints, bool)>(R"(LS_FN void spread(ls::span<int> data, bool mended) {
      LS_SHARED int value;
      if (ls::thread_idx().x == 0) value = 1;
      if (mended) ls::barrier();
      data[ls::global_idx().x] = value;
    })",
                                                      "spread");
    queue.launch(kernel, config, data, mended);
  }
  queue.synchronize();
  std::printf("done");
}
