// A kernel is a function that a grid of threads runs. Each thread learns which one it is from its indices.
#include "course.hpp"

LS_FN void introduce(ls::span<ls::index_t> roll_call) {
  const auto block = ls::block_idx().x, thread = ls::thread_idx().x;
  const auto i = ls::global_idx().x;  // block * block_dim().x + thread
  if (thread < 2) ls::print("block {} thread {} is number {} of {}\n", block, thread, i, ls::global_dim().x);
  roll_call[i] = 100 * block + thread;
}

int main() {
  constexpr int blocks = 3, threads = 64;
  ls::queue queue{ls::default_device()};
  ls::buffer<ls::index_t> roll_call{queue, blocks * threads};
  queue.launch<introduce>({.grid = blocks, .block = threads}, roll_call);
  queue.synchronize();  // a launch returns at once; the output comes when the host waits

  std::vector<ls::index_t> expected;
  for (int block = 0; block < blocks; ++block) {
    for (int thread = 0; thread < threads; ++thread) expected.push_back(100 * block + thread);
  }
  return verdict("thread indices", roll_call, expected);
}
