// Where a thread is in its launch. Includes no standard header, for NVRTC's sake.
#pragma once

#include <lockstep/detail/amdgcn.hpp>
#include <lockstep/detail/cpu_thread.hpp>
#include <lockstep/dim3.hpp>

namespace lockstep {

#ifdef __CUDA_ARCH__
#define LS_TRIPLE(on_nvidia, on_amd, on_cpu) {on_nvidia.x, on_nvidia.y, on_nvidia.z}
#elif defined(__HIP_DEVICE_COMPILE__)
#define LS_TRIPLE(on_nvidia, on_amd, on_cpu) {detail::amd::on_amd().x, detail::amd::on_amd().y, detail::amd::on_amd().z}
#else
#define LS_TRIPLE(on_nvidia, on_amd, on_cpu)                                                                 \
  {static_cast<index_t>(detail::this_thread.on_cpu[0]), static_cast<index_t>(detail::this_thread.on_cpu[1]), \
   static_cast<index_t>(detail::this_thread.on_cpu[2])}
#endif

/// Within the block.
[[nodiscard]] LS_FN dim3 thread_idx() { return LS_TRIPLE(threadIdx, thread_idx, idx); }
[[nodiscard]] LS_FN dim3 block_idx() { return LS_TRIPLE(blockIdx, block_idx, block->block_idx); }
/// In threads.
[[nodiscard]] LS_FN dim3 block_dim() { return LS_TRIPLE(blockDim, block_dim, block->block_dim); }
/// In blocks.
[[nodiscard]] LS_FN dim3 grid_dim() { return LS_TRIPLE(gridDim, grid_dim, block->grid_dim); }

#undef LS_TRIPLE

/// The thread's place in the whole grid.
[[nodiscard]] LS_FN dim3 global_idx() {
  const dim3 thread = thread_idx(), block = block_idx(), size = block_dim();
#ifdef LS_DETAIL_ON_GPU
  const index_t x = block.x * size.x + thread.x;
#else
  const auto x = static_cast<index_t>(detail::this_thread.idx.global_x);
#endif
  return {x, block.y * size.y + thread.y, block.z * size.z + thread.z};
}

/// The whole grid in threads: the step of a grid-stride loop.
[[nodiscard]] LS_FN dim3 global_dim() {
  const dim3 grid = grid_dim(), size = block_dim();
  return {grid.x * size.x, grid.y * size.y, grid.z * size.z};
}

}  // namespace lockstep
