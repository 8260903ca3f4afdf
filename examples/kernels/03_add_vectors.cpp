// One thread for each element, with the block size left to the runtime, and a timer.
#include "course.hpp"

LS_FN void add(ls::span<const float> a, ls::span<const float> b, ls::span<float> sum) {
  const auto i = ls::global_idx().x;
  if (i < sum.size()) sum[i] = a[i] + b[i];
}

int main() {
  constexpr int size = 1'000'003;
  const std::vector<float> a = random_floats(size, 1), b = random_floats(size, 2);
  ls::queue queue{ls::default_device()};
  ls::buffer on_device_a{queue, a}, on_device_b{queue, b};
  ls::buffer<float> sum{queue, size};

  const auto launch = [&] { queue.launch<add>({.threads = size}, on_device_a, on_device_b, sum); };
  launch();  // the first launch also loads the kernel
  std::cout << 3 * sizeof(float) * size / queue.time(launch) / 1e9 << " GB/s\n";

  std::vector<float> expected(size);
  for (int i = 0; i < size; ++i) expected[i] = a[i] + b[i];
  return verdict("add vectors", sum, expected);
}
