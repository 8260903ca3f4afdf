// One launch of 2^20 threads: `million_threads add` or `million_threads sum`.
#include <string_view>

#include "../kernels/workloads.hpp"

int main(int argc, char** argv) {
  constexpr int count = 1 << 20, block = workloads::sum_block;
  const ls::queue queue{ls::default_device()};
  ls::buffer<float> values{queue, count}, result{queue, count};
  queue.fill(values, 1.0F);

  const ls::launch_config shape{.grid = count / block, .block = block};
  const bool adds = argc > 1 && std::string_view{argv[1]} == "add";
  if (adds) {
    queue.launch<workloads::add>(shape, values, values, result);
  } else {
    queue.launch<workloads::block_sum>(shape, values, result);
  }
  return result.map_to_host()[0] == (adds ? 2 : block) ? 0 : 1;
}
