// NVIDIA's assembly language where it is available, and portable code everywhere else.
#include <bit>

#include "course.hpp"

LS_FN int lane() {
#if LS_PTX
  int id;
  asm("mov.u32 %0, %%laneid;" : "=r"(id));
  return id;
#else
  return ls::lane_id();
#endif
}

LS_FN int count_ones(unsigned word) {
#if LS_PTX
  int count;
  asm("popc.b32 %0, %1;" : "=r"(count) : "r"(word));
  return count;
#else
  return ls::popcount(word);
#endif
}

struct finding {
  int lane;
  int ones;
};

LS_FN void inspect(ls::span<finding> findings) {
  const auto i = ls::global_idx().x;
  if (i == 0) ls::print("LS_PTX is {}\n", LS_PTX);
  findings[i] = {lane(), count_ones(static_cast<unsigned>(i))};
}

int main() {
  constexpr int size = 1024;
  ls::queue queue{ls::default_device()};
  ls::buffer<finding> findings{queue, size};
  queue.launch<inspect>({.grid = size / 128, .block = 128}, findings);

  std::vector<finding> expected;
  const int warp_size = queue.device().properties().warp_size;
  for (int i = 0; i < size; ++i) expected.push_back({i % warp_size, std::popcount(static_cast<unsigned>(i))});
  return verdict("inline PTX", findings, expected);
}
