// How a kernel on the CPU knows which thread it is. Includes no standard header, for NVRTC's sake.
#pragma once

#include <lockstep/detail/kernel_abi.hpp>

#ifndef __CUDACC_RTC__
namespace lockstep::detail {

/// Stands in while a host thread calls a kernel's helper directly: `print` and `check` work, and waiting throws.
extern cpu_block outside_kernel;

struct cpu_thread {
  cpu_block* block;
  coordinate idx[3];
  bool waited;
};

#ifdef LOCKSTEP_FROM_TEXT
static thread_local cpu_thread this_thread;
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
inline void resume_as(const cpu_thread& self) {
  this_thread = self;
  this_thread.waited = true;
}

inline void cpu_barrier(call_site site) {
  const cpu_thread self = this_thread;
  self.block->barrier(*self.block, thread_number(), site);
  resume_as(self);
}

inline const warp_exchange& cpu_exchange(unsigned long long value, call_site site) {
  const cpu_thread self = this_thread;
  const warp_exchange& gathered = self.block->exchange(*self.block, thread_number(), value, site);
  resume_as(self);
  return gathered;
}

}  // namespace lockstep::detail
#endif
