// Random numbers, atomics and shared memory. Each block counts into its own bins, which are near and little contended,
// and adds them to the global ones at the end.
#include <string>

#include "course.hpp"

constexpr int bins = 16;

LS_FN int bin_of_sample(ls::philox random, ls::index_t i) {
  return ls::clamp(static_cast<int>(ls::floor(2 * random.normal<float>(i))) + bins / 2, 0, bins - 1);
}

LS_FN void histogram(ls::philox random, ls::index_t samples, ls::span<int> counts) {
  LS_SHARED int of_block[bins];
  const auto thread = ls::thread_idx().x;
  if (thread < bins) of_block[thread] = 0;  // shared memory starts with no known value
  ls::barrier();

  // A grid-stride loop: any number of threads covers any number of samples.
  for (auto i = ls::global_idx().x; i < samples; i += ls::global_dim().x) {
    ls::atomic_add(of_block[bin_of_sample(random, i)], 1);
  }
  ls::barrier();
  if (thread < bins) ls::atomic_add(counts[thread], of_block[thread]);
}

int main() {
  constexpr int samples = 1'000'000;
  constexpr ls::philox random{42};
  ls::queue queue{ls::default_device()};
  ls::buffer<int> counts{queue, bins};
  queue.fill(counts, 0);
  queue.launch<histogram>({.grid = 64, .block = 256}, random, samples, counts);
  for (const int count : counts.to_vector()) std::cout << '|' << std::string(count / 4000, '#') << '\n';

  std::vector<int> expected(bins);
  for (int i = 0; i < samples; ++i) ++expected[bin_of_sample(random, i)];
  return verdict("histogram", counts, expected);
}
