// The macros of portable source, in CUDA C++. Each dialect defines them all, but for those that need an ability that
// its devices lack.

#define FUNCTION LS_INLINE
#define CONSTANT(name, value) constexpr int name = value
#define UNROLLED _Pragma("unroll")
#define NOT_UNROLLED _Pragma("unroll 1")
#define ALIGNED(bytes) __align__(bytes)
#define UNLIKELY(condition) __builtin_expect(condition, 0)

// A kernel takes one `Job`, and begins with `const Job job = JOB`. A hint says how many blocks a multiprocessor should
// hold.
#define KERNEL(name) extern "C" __global__ __launch_bounds__(THREADS) void name(const Job given)
#define RESIDENT_KERNEL(name, blocks) \
  extern "C" __global__ __launch_bounds__(THREADS, blocks) void name(const Job given)
#define JOB given

#define THREAD threadIdx.x
#define BLOCK blockIdx.x
#define BLOCK_COUNT gridDim.x
#define BARRIER() __syncthreads()

// SHARED declares a variable, in the outermost scope of a kernel. The other two qualify what a pointer points to.
#define SHARED __shared__
#define IN_SHARED
#define IN_GLOBAL
#define READ_ONLY(address) __ldg(address)
#define READ_ONCE(address) __ldcs(address)

#define ATOMIC_ADD atomicAdd
#define ATOMIC_MAX atomicMax
#define ATOMIC_CAS atomicCAS
#define WIDE_ATOMIC_ADD atomicAdd
#define WIDE_ATOMIC_MAX atomicMax
#define WIDE_ATOMIC_CAS atomicCAS

#define POPCOUNT __popc
#define LEADING_ZEROS __clz
#define FMA ls::fma

/// Two floats that add, subtract and scale together.
template <class T>
struct alignas(2 * sizeof(T)) pair_of {
  T x, y;
  __device__ pair_of operator+(pair_of b) const { return {x + b.x, y + b.y}; }
  __device__ pair_of operator-(pair_of b) const { return {x - b.x, y - b.y}; }
  __device__ pair_of operator*(T b) const { return {x * b, y * b}; }
};
typedef pair_of<f32> f32_pair;
typedef pair_of<f64> f64_pair;

// The rest is for HAS_SHUFFLES. All 32 lanes take part.

template <class T>
FUNCTION T from_lane(T value, int source) {
  u32 words[(sizeof(T) + 3) / 4]{};
  memcpy(words, &value, sizeof value);
  for (u32& word : words) word = __shfl_sync(~0U, word, source);
  memcpy(&value, words, sizeof value);
  return value;
}

FUNCTION u32 from_earlier_lane(u32 value, int distance) { return __shfl_up_sync(~0U, value, distance); }
FUNCTION u32 from_partner_lane(u32 value, int lane_bits) { return __shfl_xor_sync(~0U, value, lane_bits); }

/// The lanes whose `word` has the same value of this bit.
FUNCTION u32 lanes_agreeing(u32 word, int bit) {
#ifdef __HIP__
  const bool set = (word >> bit & 1) != 0;
  return __ballot_sync(~0U, set) ^ (set ? 0 : ~0U);
#else
  u32 agreeing;
  asm volatile(
      "{ .reg .pred set; and.b32 %0, %1, %2; setp.ne.u32 set, %0, 0;"
      "  vote.sync.ballot.b32 %0, set, 0xffffffff; @!set not.b32 %0, %0; }"
      : "=r"(agreeing)
      : "r"(word), "r"(1U << bit));
  return agreeing;
#endif
}
