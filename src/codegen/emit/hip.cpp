#include "codegen/emit/dialect.hpp"

namespace lockstep::compiler {
namespace {

// It follows the hip back end's preamble. Its shuffles reach the whole warp, where those with CUDA's names reach 32
// lanes.
constexpr std::string_view prelude = R"(
#define LS_INLINE static __device__ __forceinline__
#define LS_FOR_FLOATS(name, call) \
  LS_INLINE f32 name(f32 a) { return __builtin_##call##f(a); } \
  LS_INLINE f64 name(f64 a) { return __builtin_##call(a); }
namespace ls {
namespace amd = lockstep::detail::amd;
using amd::fmod, amd::sqrt;
LS_FOR_FLOATS(abs, fabs) LS_FOR_FLOATS(floor, floor) LS_FOR_FLOATS(ceil, ceil) LS_FOR_FLOATS(trunc, trunc) LS_FOR_FLOATS(rint, rint)
LS_INLINE f32 fma(f32 a, f32 b, f32 c) { return __builtin_fmaf(a, b, c); }
LS_INLINE f64 fma(f64 a, f64 b, f64 c) { return __builtin_fma(a, b, c); }
LS_INLINE u32 multiply_high(u32 a, u32 b) { return u32(u64(a) * b >> 32); }
LS_INLINE u64 multiply_high(u64 a, u64 b) { return u64((unsigned __int128)a * b >> 64); }
template <class To, class From> LS_INLINE To bit_cast(From a) { To b; memcpy(&b, &a, sizeof b); return b; }
LS_INLINE void report(bool failed, i64 witness, u64 cell) {
  volatile i64* const words = (i64*)cell;
  if (failed && words[0] == 0) { words[1] = witness; words[0] = 1; }
}
template <class T> LS_INLINE T of_lane(T a, int lane) {
  if constexpr (sizeof(T) < 4) return T(amd::from_lane(a, lane));
  else if constexpr (sizeof(T) == 4) return bit_cast<T>(amd::from_lane(bit_cast<u32>(a), lane));
  else return bit_cast<T>(u64(amd::from_lane(bit_cast<u64>(a) >> 32, lane)) << 32 | amd::from_lane(bit_cast<u64>(a), lane));
}
template <class T> LS_INLINE T shuffle_xor(T a, int bits) { return of_lane(a, amd::lane() ^ bits); }
template <class T> LS_INLINE T shuffle_down(T a, int by) {
  return of_lane(a, u32(amd::lane() + by) < u32(amd::warp_size()) ? amd::lane() + by : amd::lane());
}
template <class T> LS_INLINE T shuffle_up(T a, int by) { return shuffle_down(a, -by); }
LS_INLINE int opaque(int a) { return a; }
template <class T, int n> struct alignas(sizeof(T) * n < 16 ? sizeof(T) * n : 16) pack { T at[n]; };
}
)";

}  // namespace

const dialect hip_dialect{
    .name = "hip",
    .prelude = prelude,
    .entry_point = R"(extern "C" __global__ void __launch_bounds__({}))",
    .outlined_function = "static __device__ __attribute__((noinline))",
    .scalars = cuda_spellings,
};

}  // namespace lockstep::compiler
