// How a kernel on the CPU knows which thread it is. Includes no standard header, for NVRTC's sake.
#pragma once

#include <lockstep/detail/kernel_abi.hpp>

#ifndef LS_DETAIL_GPU_TEXT
namespace lockstep::detail {

/// Stands in while a host thread calls a kernel's helper directly: `print` and `check` work, and waiting throws.
extern cpu_block outside_kernel;

struct thread_place {
  enum unset_tag { unset };
  constexpr thread_place() : at{}, global_x{} {}
  constexpr thread_place(index_t x, index_t y, index_t z, index_t x_in_grid)
      : at{coordinate{x}, coordinate{y}, coordinate{z}}, global_x{x_in_grid} {}
  explicit thread_place(unset_tag) {}
  static void* operator new(decltype(sizeof 0), thread_place* where) { return where; }
  static void operator delete(void*, thread_place*) {}

  constexpr coordinate operator[](int axis) const { return at[axis]; }
  /// Tells the compiler that nothing reads this value again, so that it need not have been stored.
  void forget() { new (this) thread_place(unset); }

  coordinate at[3];
  coordinate global_x;
};

struct cpu_thread {
  cpu_block* block;
  thread_place idx;
  bool waited;
};

#ifdef LOCKSTEP_FROM_TEXT
static thread_local cpu_thread this_thread{nullptr, {}, false};
#else
[[gnu::visibility("default")]] inline constinit thread_local cpu_thread this_thread{&outside_kernel, {}, false};
#endif

/// The thread's number within its block, x fastest.
inline int thread_number() {
  const cpu_thread& self = this_thread;
  const auto value = [](coordinate of) { return static_cast<int>(of); };
  return (value(self.idx[2]) * value(self.block->block_dim[1]) + value(self.idx[1])) * value(self.block->block_dim[0]) +
         value(self.idx[0]);
}

/// Other threads of the block use this host thread while one waits, so it takes its place back afterwards.
inline void resume_at(const thread_place& place) {
  this_thread.idx = place;
  this_thread.waited = true;
}

inline void cpu_barrier(call_site site) {
  const thread_place place = this_thread.idx;
  this_thread.block->barrier(*this_thread.block, thread_number(), site);
  resume_at(place);
}

inline const warp_exchange& cpu_exchange(unsigned long long value, call_site site) {
  const thread_place place = this_thread.idx;
  const warp_exchange& gathered = this_thread.block->exchange(*this_thread.block, thread_number(), value, site);
  resume_at(place);
  return gathered;
}

}  // namespace lockstep::detail
#endif
