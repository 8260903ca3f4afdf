// CUDA C's own names, apart from its math. It follows warp.hpp.
//
// The user's text joins this namespace. Most names here are templates, so that a function of the user's wins over ours.

#ifdef __CUDA_ARCH__
#define LOCKSTEP_GLOBAL __device__ __forceinline__
#define LOCKSTEP_EITHER(on_gpu, on_cpu) LOCKSTEP_UNWRAPPED on_gpu
#else
#define LOCKSTEP_GLOBAL
#define LOCKSTEP_EITHER(on_gpu, on_cpu) LOCKSTEP_UNWRAPPED on_cpu
#define __device__
#define __host__
#define __constant__
#define __forceinline__
#define __noinline__
#define __grid_constant__
#define __restrict__  // other threads write through the same pointer while this one waits at a barrier
#define __shared__ thread_local
#define __align__(bytes) __attribute__((aligned(bytes)))
#define threadIdx cuda_c::narrowed(ls::thread_idx())
#define blockIdx cuda_c::narrowed(ls::block_idx())
#define blockDim cuda_c::narrowed(ls::block_dim())
#define gridDim cuda_c::narrowed(ls::grid_dim())
#define memcpy __builtin_memcpy
#define memset __builtin_memset
#endif

#define LOCKSTEP_UNWRAPPED(...) __VA_ARGS__
#define LOCKSTEP_LAUNCH_BOUNDS(...)
#undef assert
#define assert(condition) ls::check(bool(condition), "{}", #condition)
#ifndef NULL
#define NULL nullptr
#endif

namespace {
namespace cuda_c {

using ls::detail::arithmetic, ls::detail::call_site, ls::detail::exactly, ls::detail::real_for;

#ifndef __CUDA_ARCH__
constexpr int warpSize = 32;

// Programs load arrays of numbers through pointers to these.
#define LS_VECTORS(name, T)                                                                               \
  struct [[gnu::may_alias]] name##1 { T x; };                                                             \
  struct [[gnu::may_alias, gnu::aligned(2 * sizeof(T))]] name##2 { T x, y; };                             \
  struct [[gnu::may_alias]] name##3 { T x, y, z; };                                                       \
  struct[[ gnu::may_alias, gnu::aligned(sizeof(T) < 4 ? 4 * sizeof(T) : 16) ]] name##4 { T x, y, z, w; }; \
  inline name##1 make_##name##1(T x) { return {x}; }                                                      \
  inline name##2 make_##name##2(T x, T y) { return {x, y}; }                                              \
  inline name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }                                      \
  inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
LS_VECTORS(char, signed char)
LS_VECTORS(uchar, unsigned char)
LS_VECTORS(short, short)
LS_VECTORS(ushort, unsigned short)
LS_VECTORS(int, int)
LS_VECTORS(uint, unsigned)
LS_VECTORS(long, long)
LS_VECTORS(ulong, unsigned long)
LS_VECTORS(longlong, long long)
LS_VECTORS(ulonglong, unsigned long long)
LS_VECTORS(float, float)
LS_VECTORS(double, double)
#undef LS_VECTORS

struct dim3 {
  unsigned x, y, z;
  constexpr dim3(unsigned first = 1, unsigned second = 1, unsigned third = 1) : x(first), y(second), z(third) {}
  constexpr dim3(uint3 all) : x(all.x), y(all.y), z(all.z) {}
};

inline uint3 narrowed(ls::dim3 all) { return {unsigned(all.x), unsigned(all.y), unsigned(all.z)}; }

/// `extern __shared__ T name[]`. Outside a function it stays this object, since the address varies.
template <class T = void>
struct launch_shared {
  operator T*() const { return reinterpret_cast<T*>(ls::shared_memory<char>().data()); }
  template <class Other>
  explicit operator Other*() const {
    return launch_shared<Other>{};
  }
};

template <class T>
T __ldg(const T* address) {
  return *address;
}
#endif

// Threads.

LS_FN void __syncthreads(call_site site = call_site::here()) { ls::barrier(site); }
LS_FN void __syncwarp(unsigned mask = ~0U, call_site site = call_site::here()) { py::sync_lanes(mask, site); }

#ifndef __CUDA_ARCH__
inline int __syncthreads_count(int vote, call_site site = call_site::here()) { return py::block_count(vote, site); }
inline int __syncthreads_or(int vote, call_site site = call_site::here()) {
  return __syncthreads_count(vote, site) != 0;
}
inline int __syncthreads_and(int vote, call_site site = call_site::here()) {
  return __syncthreads_count(!vote, site) == 0;
}
inline void __threadfence() { ls::memory_fence(); }
inline void __threadfence_block() { ls::memory_fence(); }
inline void __threadfence_system() { ls::memory_fence(); }

#define __all_sync py::all_lanes
#define __any_sync py::any_lane
#define __ballot_sync py::ballot
#define __match_any_sync py::matching_lanes
#define __shfl_sync py::shuffle<py::shuffle_kind::from_lane>
#define __shfl_up_sync py::shuffle<py::shuffle_kind::up>
#define __shfl_down_sync py::shuffle<py::shuffle_kind::down>
#define __shfl_xor_sync py::shuffle<py::shuffle_kind::butterfly>
#endif

#define LS_ATOMIC(name, ours)                         \
  template <class T>                                  \
  LS_FN T name(T* target, exactly<T> value) {         \
    return ours(*target, value);                      \
  }                                                   \
  template <class T>                                  \
  LS_FN T name##_block(T* target, exactly<T> value) { \
    return ours(*target, value);                      \
  }
LS_ATOMIC(atomicAdd, ls::atomic_add)
LS_ATOMIC(atomicSub, ls::atomic_sub)
LS_ATOMIC(atomicMin, ls::atomic_min)
LS_ATOMIC(atomicMax, ls::atomic_max)
LS_ATOMIC(atomicAnd, ls::atomic_and)
LS_ATOMIC(atomicOr, ls::atomic_or)
LS_ATOMIC(atomicXor, ls::atomic_xor)
LS_ATOMIC(atomicExch, ls::atomic_exchange)
LS_ATOMIC(atomicInc, py::atomic_inc)
LS_ATOMIC(atomicDec, py::atomic_dec)
#undef LS_ATOMIC

template <class T>
LS_FN T atomicCAS(T* target, exactly<T> expected, exactly<T> desired) {
  return ls::atomic_cas(*target, expected, desired);
}

/// A value of `printf` as its conversion takes it: 'd', 'u', 'f', 'c' or 's', and 'D' or 'U' for 64 bits.
template <char Conversion, class T>
LS_FN auto printed_as(T value) {
  if constexpr (Conversion == 'f') return py::unsigned_nan(double(value));
  if constexpr (Conversion == 'd') return int(value);
  if constexpr (Conversion == 'u') return unsigned(value);
  if constexpr (Conversion == 'D') return int64_t(value);
  if constexpr (Conversion == 'U') return uint64_t(value);
  if constexpr (Conversion == 'c') return char(value);
  if constexpr (Conversion == 's') return static_cast<const char*>(value);
}

/// A call of `printf`, whose format has been rewritten as one of `ls::print`.
template <char... Conversions, class... Values>
LS_FN void print_converted(const char* format, Values... values) {
  static_assert(sizeof...(Conversions) == sizeof...(Values), "printf needs one value for each % of its format");
  ls::detail::send_print(format, printed_as<Conversions>(values)...);
}

}  // namespace cuda_c
}  // namespace
