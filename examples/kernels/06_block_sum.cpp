// Threads that cooperate. Each block adds its elements in a fixed tree, and further launches add the blocks' sums, so
// a sum of floats has the same bits on every device and for every block size that is a power of two.
#include "course.hpp"

LS_FN void sum_blocks(ls::span<const float> values, ls::span<float> sums) {
  const auto i = ls::global_idx().x;
  // A thread past the end must not return early: every thread of the block takes part.
  const float sum = ls::block_reduce(i < values.size() ? values[i] : 0.0F);
  if (ls::thread_idx().x == 0) sums[ls::block_idx().x] = sum;
}

int main() {
  constexpr int size = 100'000, block = 256;
  std::vector<float> values = random_floats(size, 1);
  ls::queue queue{ls::default_device()};
  ls::buffer remaining{queue, values};
  while (remaining.size() > 1) {
    const ls::buffer<float> sums{queue, ls::ceil_div(remaining.size(), block)};
    queue.launch<sum_blocks>({.grid = sums.size(), .block = block}, remaining, sums);
    remaining = sums;  // the old buffer lives until the launch is done with it
  }
  std::cout << remaining.map_to_host() << '\n';

  for (int step = 1; step < size; step *= 2) {
    for (int i = 0; i + step < size; i += 2 * step) values[i] += values[i + step];
  }
  return verdict("block sum", remaining, {values[0]});
}
