// What the threads of a block share: memory, and the barrier. Includes no standard header, for NVRTC's sake.
#pragma once

#include <lockstep/detail/amdgcn.hpp>
#include <lockstep/detail/cpu_thread.hpp>
#include <lockstep/span.hpp>

/// Before a local variable: one for the whole block. It takes no initialiser, and starts with no known value.
#ifdef __CUDA_ARCH__
#define LS_SHARED __shared__
#elif defined(__HIP_DEVICE_COMPILE__)
#define LS_SHARED __attribute__((shared))
#else
#define LS_SHARED static thread_local  // a block runs from start to end on one host thread
#endif

namespace lockstep {

/// Waits for the block's other threads. What they wrote before it can be read after it.
LS_FN void barrier([[maybe_unused]] detail::call_site site = detail::call_site::here()) {
#ifdef __CUDA_ARCH__
  __syncthreads();
#elif defined(__HIP_DEVICE_COMPILE__)
  detail::amd::barrier();
#else
  detail::cpu_barrier(site);
#endif
}

/// The block's `shared_bytes` of the launch, aligned to 16 bytes. Every call gives the same memory.
template <class T>
[[nodiscard]] LS_FN span<T> shared_memory() {
  static_assert(alignof(T) <= 16, "ls::shared_memory: the memory is aligned to 16 bytes; use LS_SHARED for this type");
#ifdef __CUDA_ARCH__
  extern __shared__ __align__(16) unsigned char lockstep_shared[];
  unsigned bytes = 0;
  asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(bytes));
  return {reinterpret_cast<T*>(lockstep_shared), bytes / sizeof(T)};
#elif defined(__HIP_DEVICE_COMPILE__)
  extern __attribute__((shared, aligned(16))) unsigned char lockstep_shared[];
  return {reinterpret_cast<T*>(lockstep_shared), detail::amd::shared_bytes_from(lockstep_shared) / sizeof(T)};
#else
  const detail::cpu_block& block = *detail::this_thread.block;
  return {static_cast<T*>(block.shared), block.shared_bytes / static_cast<index_t>(sizeof(T))};
#endif
}

}  // namespace lockstep
