// Two mistakes that show inside Lockstep's headers: an operator without LS_FN, and an index past the end.
#include <lockstep/kernel.hpp>

namespace ls = lockstep;

struct host_add {
  int operator()(int left, int right) const { return left + right; }
};

LS_FN void count(ls::span<int> out) { out[ls::global_idx().x] = ls::block_reduce(1, host_add{}); }

int main() {
  const ls::queue queue;
  queue.launch<count>({.grid = 1, .block = 32}, ls::buffer<int>{queue, 1});
}
