// As much of CUDA C++ as the routines and generated code use. It follows detail/amdgcn.hpp.
//
// CUDA's warp has 32 lanes, so a warp of 64 is two of them here. The names are macros, since each release of hiprtc
// declares another part of them, with other meanings.

#ifndef __device__
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __forceinline__ inline __attribute__((always_inline))
#endif

namespace lockstep::cuda_names {

namespace amd = detail::amd;

template <class T>
struct identity {
  using type = T;
};
template <class T>
using exactly = typename identity<T>::type;

template <class T>
__device__ __forceinline__ T shuffle(unsigned, T value, int lane) {
  return __builtin_bit_cast(T, amd::from_lane(__builtin_bit_cast(unsigned, value), (amd::lane() & 32) | (lane & 31)));
}
template <class T>
__device__ __forceinline__ T shuffle_up(unsigned all, T value, int distance) {
  const int lane = amd::lane() & 31;
  return shuffle(all, value, lane < distance ? lane : lane - distance);
}
template <class T>
__device__ __forceinline__ T shuffle_xor(unsigned all, T value, int bits) {
  return shuffle(all, value, amd::lane() ^ bits);
}
__device__ __forceinline__ unsigned ballot(unsigned, bool vote) {
  return static_cast<unsigned>(amd::ballot(vote) >> (amd::lane() & 32));
}

template <class T>
__device__ __forceinline__ T atomic_add(T* target, exactly<T> value) {
  return __atomic_fetch_add(target, value, __ATOMIC_RELAXED);
}
template <class T>
__device__ __forceinline__ T atomic_max(T* target, exactly<T> value) {
  return __atomic_fetch_max(target, value, __ATOMIC_RELAXED);
}
template <class T>
__device__ __forceinline__ T atomic_cas(T* target, exactly<T> expected, exactly<T> desired) {
  __atomic_compare_exchange_n(target, &expected, desired, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  return expected;
}

__device__ __forceinline__ int leading_zeros(unsigned word) { return word == 0 ? 32 : __builtin_clz(word); }

template <class T>
__device__ __forceinline__ T greatest(T a, T b) {
  return a < b ? b : a;
}

}  // namespace lockstep::cuda_names

#undef __launch_bounds__
#undef __align__
#undef threadIdx
#undef blockIdx
#undef gridDim

// HIP's second bound counts warps, where CUDA's counts blocks. It is only a hint.
#define __launch_bounds__(threads, ...) __attribute__((amdgpu_flat_work_group_size(1, threads)))
#define __align__(bytes) __attribute__((aligned(bytes)))
#define threadIdx ::lockstep::detail::amd::thread_idx()
#define blockIdx ::lockstep::detail::amd::block_idx()
#define gridDim ::lockstep::detail::amd::grid_dim()
#define __syncthreads ::lockstep::detail::amd::barrier
#define __shfl_sync ::lockstep::cuda_names::shuffle
#define __shfl_up_sync ::lockstep::cuda_names::shuffle_up
#define __shfl_xor_sync ::lockstep::cuda_names::shuffle_xor
#define __ballot_sync ::lockstep::cuda_names::ballot
#define atomicAdd ::lockstep::cuda_names::atomic_add
#define atomicMax ::lockstep::cuda_names::atomic_max
#define atomicCAS ::lockstep::cuda_names::atomic_cas
#define max(a, b) ::lockstep::cuda_names::greatest(a, b)
#define memcpy __builtin_memcpy
#define __ldg(address) (*(address))
#define __ldcs(address) (*(address))
#define __clz ::lockstep::cuda_names::leading_zeros
#define __popc __builtin_popcount
