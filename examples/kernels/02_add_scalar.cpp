// The four steps of a GPU program: fill, copy in, launch, copy back.
#include "course.hpp"

LS_FN void add_scalar(ls::span<float> data, float value) {
  const auto i = ls::global_idx().x;
  if (i < data.size()) data[i] += value;  // the last block has more threads than elements
}

int main() {
  constexpr int size = 10, block = 64;
  ls::queue queue{ls::default_device()};
  ls::host_buffer<float> host{queue, size};
  ls::buffer<float> data{queue, size};

  for (int i = 0; i < size; ++i) host[i] = static_cast<float>(i);
  queue.copy(host, data);
  queue.launch<add_scalar>({.grid = ls::ceil_div(size, block), .block = block}, data, 100.0F);
  queue.copy(data, host);
  std::cout << host << '\n';  // reading waits for the copy

  return verdict("add a scalar", data, {100, 101, 102, 103, 104, 105, 106, 107, 108, 109});
}
