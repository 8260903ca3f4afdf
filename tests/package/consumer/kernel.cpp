#include <lockstep/kernel.hpp>

#include <cstdio>

namespace ls = lockstep;

#ifdef LOCKSTEP_FAST_MATH
constexpr const char* mode = "fast";
#else
constexpr const char* mode = "exact";
#endif

LS_FN void answer(ls::span<int> out) { out[ls::global_idx().x] = 42; }

void print_answer() {
  ls::queue queue{ls::default_device()};
  ls::buffer<int> out{queue, 32};
  queue.launch<answer>({.grid = 1, .block = 32}, out);
  std::printf("%d %s\n", out.map_to_host()[31], mode);
}
