#include "codegen/emit/dialect.hpp"

namespace lockstep::compiler {
namespace {

constexpr std::string_view prelude = R"(
#define LS_INLINE static __device__ __forceinline__
#define LS_KERNEL(threads) extern "C" __global__ void __launch_bounds__(threads)
#define LS_BLOCK blockIdx.x
#define LS_THREAD threadIdx.x
#define LS_GLOBAL
#define LS_MULTIPLY_HIGH ls::multiply_high
#define LS_TRAILING_ONES(a) (__ffs(~(a)) - 1)
#define LS_REAL(name, call) \
  LS_INLINE f32 name(f32 a) { return ::call##f(a); } \
  LS_INLINE f64 name(f64 a) { return ::call(a); }
namespace ls {
LS_REAL(abs, fabs) LS_REAL(sqrt, sqrt) LS_REAL(floor, floor) LS_REAL(ceil, ceil) LS_REAL(trunc, trunc) LS_REAL(rint, rint)
LS_INLINE f32 fma(f32 a, f32 b, f32 c) { return __fmaf_rn(a, b, c); }
LS_INLINE f64 fma(f64 a, f64 b, f64 c) { return __fma_rn(a, b, c); }
LS_INLINE f32 fmod(f32 a, f32 b) { return ::fmodf(a, b); }
LS_INLINE f64 fmod(f64 a, f64 b) { return ::fmod(a, b); }
LS_INLINE u32 multiply_high(u32 a, u32 b) { return __umulhi(a, b); }
LS_INLINE u64 multiply_high(u64 a, u64 b) { return __umul64hi(a, b); }
template <class To, class From> LS_INLINE To bit_cast(From a) { To b; memcpy(&b, &a, sizeof b); return b; }
LS_INLINE void report(bool failed, i64 witness, u64 cell) {
  if (failed && ((volatile i64*)cell)[0] == 0) ((i64*)cell)[1] = witness, ((i64*)cell)[0] = 1;
}
LS_INLINE void forget(int& a) { asm volatile("" : "+r"(a)); }
template <class T> LS_INLINE T exchange(T a, int lanes) { return T(__shfl_xor_sync(~0u, +a, lanes)); }
template <class T> LS_INLINE T from_lane(T a, int by) {
  return T(by < 0 ? __shfl_up_sync(~0u, +a, -by) : __shfl_down_sync(~0u, +a, by));
}
}
)";

constexpr approximation approximations[] = {
    {"exp", "__expf"},     {"exp2", "exp2f"}, {"log", "__logf"}, {"log2", "__log2f"},
    {"log10", "__log10f"}, {"sin", "__sinf"}, {"cos", "__cosf"}, {"tan", "__tanf"},
};

}  // namespace

const dialect cuda_dialect{
    .prelude = prelude,
    .inline_function = "LS_INLINE",
    .rare_function = "static __device__ __noinline__",
    .unroll = "#pragma unroll {}",
    .vectors = {},
    .approximations = approximations,
};

}  // namespace lockstep::compiler
