// Running totals. Blocks cannot wait for each other, so it takes several launches: scan within each block, scan the
// blocks' totals, and add to each block what came before it.
#include <numeric>

#include "course.hpp"

LS_FN void scan_blocks(ls::span<int> values, ls::span<int> totals) {
  const auto i = ls::global_idx().x;
  const int running = ls::block_inclusive_scan(i < values.size() ? values[i] : 0);
  if (i < values.size()) values[i] = running;
  if (ls::thread_idx().x == ls::block_dim().x - 1) totals[ls::block_idx().x] = running;
}

LS_FN void add_earlier_blocks(ls::span<int> values, ls::span<const int> running_totals) {
  const auto i = ls::global_idx().x, block = ls::block_idx().x;
  if (block > 0 && i < values.size()) values[i] += running_totals[block - 1];
}

void prefix_sum(const ls::queue& queue, const ls::buffer<int>& values) {
  constexpr int block = 256;
  const ls::buffer<int> totals{queue, ls::ceil_div(values.size(), block)};
  queue.launch<scan_blocks>({.grid = totals.size(), .block = block}, values, totals);
  if (totals.size() == 1) return;
  prefix_sum(queue, totals);
  queue.launch<add_earlier_blocks>({.grid = totals.size(), .block = block}, values, totals);
}

int main() {
  std::vector<int> dice;
  for (const float u : random_floats(100'000, 1)) dice.push_back(1 + static_cast<int>(6 * u));
  ls::queue queue{ls::default_device()};
  ls::buffer values{queue, dice};
  prefix_sum(queue, values);

  std::inclusive_scan(dice.begin(), dice.end(), dice.begin());
  return verdict("prefix sum", values, dice);
}
