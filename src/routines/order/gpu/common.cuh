// What the kernels share. They stand in namespace lockstep::order, after the aliases that `gpu::program` writes.
//
// A warp has 32 lanes. On an AMD GPU with 64, each half is one: see backends/hip/cuda_names.cuh.

constexpr u32 all_lanes = ~0U;

#define KERNEL extern "C" __global__ __launch_bounds__(threads) void

__device__ int lane() { return threadIdx.x % 32; }
__device__ u32 lanes_before() { return (1U << lane()) - 1; }
__device__ i64 thread_number() { return i64{blockIdx.x} * threads + threadIdx.x; }
__device__ i64 thread_count() { return i64{gridDim.x} * threads; }

template <class T>
__device__ T from_lane(T value, int source) {
  u32 words[(sizeof(T) + 3) / 4]{};
  memcpy(words, &value, sizeof value);
  for (u32& word : words) word = __shfl_sync(all_lanes, word, source);
  memcpy(&value, words, sizeof value);
  return value;
}

/// Neighbours that one instruction loads or stores.
template <class T, int Count>
struct alignas(sizeof(T) * Count) packet {
  T of[Count];

  __device__ static bool fits(const void* address) { return reinterpret_cast<u64>(address) % sizeof(packet) == 0; }
};

/// The sum of the block's earlier threads' values.
template <class Count>
__device__ Count sum_before(Count value) {
  __shared__ Count warp_totals[threads / 32];
  Count sum = value;
  for (int distance = 1; distance < 32; distance *= 2)
    if (const Count left = __shfl_up_sync(all_lanes, sum, distance); lane() >= distance) sum += left;
  if (lane() == 31) warp_totals[threadIdx.x / 32] = sum;
  __syncthreads();
  for (int warp = 0; warp < threadIdx.x / 32; ++warp) sum += warp_totals[warp];
  __syncthreads();
  return sum - value;
}
