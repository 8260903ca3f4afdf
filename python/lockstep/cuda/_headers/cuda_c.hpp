// CUDA C's own names. The math functions are Lockstep's on a GPU too, so the bits are the same. It follows
// functions.hpp.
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
inline int __syncthreads_count(int vote, call_site site = call_site::here()) {
  return ls::block_reduce(int{vote != 0}, ls::add_op{}, site);
}
inline int __syncthreads_or(int vote, call_site site = call_site::here()) {
  return __syncthreads_count(vote, site) != 0;
}
inline int __syncthreads_and(int vote, call_site site = call_site::here()) {
  return __syncthreads_count(!vote, site) == 0;
}
inline void __threadfence() { ls::memory_fence(); }
inline void __threadfence_block() { ls::memory_fence(); }
inline void __threadfence_system() { ls::memory_fence(); }

#define __activemask py::active_lanes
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

// Math. Each function of x, or of x and y, also has a name that ends in f and computes in float.

#define LS_OF_ONE(name, ...)                     \
  template <arithmetic X, class T = real_for<X>> \
  LS_FN auto name(X given) {                     \
    const T x = given;                           \
    return __VA_ARGS__;                          \
  }                                              \
  template <arithmetic X>                        \
  LS_FN auto name##f(X x) {                      \
    return cuda_c::name(float(x));               \
  }
#define LS_OF_TWO(name, ...)                                      \
  template <arithmetic X, arithmetic Y, class T = real_for<X, Y>> \
  LS_FN T name(X first, Y second) {                               \
    const T x = first, y = second;                                \
    return __VA_ARGS__;                                           \
  }                                                               \
  template <arithmetic X, arithmetic Y>                           \
  LS_FN float name##f(X x, Y y) {                                 \
    return cuda_c::name(float(x), float(y));                      \
  }
#define LS_SAME(name) LS_OF_ONE(name, ls::name(x))
#define LS_QUICK(name)           \
  LS_SAME(name)                  \
  template <arithmetic X>        \
  LS_FN float __##name##f(X x) { \
    return name##f(x);           \
  }

LS_QUICK(exp);
LS_QUICK(log);
LS_QUICK(log2);
LS_QUICK(log10);
LS_QUICK(sin);
LS_QUICK(cos);
LS_QUICK(tan);
LS_SAME(exp2);
LS_SAME(expm1);
LS_SAME(log1p);
LS_SAME(sqrt);
LS_SAME(cbrt);
LS_SAME(erf);
LS_SAME(erfc);
LS_SAME(asin);
LS_SAME(acos);
LS_SAME(atan);
LS_SAME(sinh);
LS_SAME(cosh);
LS_SAME(tanh);
LS_SAME(asinh);
LS_SAME(acosh);
LS_SAME(atanh);
LS_SAME(floor);
LS_SAME(ceil);
LS_SAME(trunc);
LS_SAME(rint);
LS_OF_ONE(fabs, ls::abs(x));
LS_OF_ONE(rsqrt, 1 / ls::sqrt(x));
LS_OF_ONE(rcbrt, 1 / ls::cbrt(x));
LS_OF_ONE(exp10, ls::pow(T(10), x));
LS_OF_ONE(sinpi, py::sinpi(x));
LS_OF_ONE(cospi, py::sinpi(x, 1));
LS_OF_ONE(tgamma, py::gamma(x));
LS_OF_ONE(lgamma, py::lgamma(x));
LS_OF_ONE(normcdf, T(ls::erfc(x * -0.7071067811865476) / 2));
LS_OF_ONE(erfinv, py::erfinv(x));
LS_OF_ONE(erfcinv, py::erfcinv(x));
LS_OF_ONE(normcdfinv, T(-1.4142135623730951 * py::erfcinv(2.0 * x)));
LS_OF_ONE(nearbyint, ls::rint(x));
LS_OF_ONE(round, py::round_away(x));
LS_OF_ONE(lround, py::saturate<long>(py::round_away(x)));
LS_OF_ONE(llround, py::saturate<long long>(py::round_away(x)));
LS_OF_ONE(lrint, py::saturate<long>(ls::rint(x)));
LS_OF_ONE(llrint, py::saturate<long long>(ls::rint(x)));
LS_OF_TWO(pow, y == 2 ? x * x : ls::pow(x, y));
LS_OF_TWO(atan2, ls::atan2(x, y));
LS_OF_TWO(hypot, ls::hypot(x, y));
LS_OF_TWO(fmod, ls::fmod(x, y));
LS_OF_TWO(remainder, py::remainder(x, y));
LS_OF_TWO(copysign, py::copysign(x, y));
LS_OF_TWO(nextafter, py::nextafter(x, y));
LS_OF_TWO(fmin, py::fmin(x, y));
LS_OF_TWO(fmax, py::fmax(x, y));
LS_OF_TWO(fdim, x <= y ? T(0) : x - y);
#undef LS_OF_ONE
#undef LS_OF_TWO
#undef LS_SAME
#undef LS_QUICK

using ls::abs, ls::fma, ls::isfinite, ls::isinf, ls::isnan;

template <arithmetic X>
LS_FN bool signbit(X x) {
  return ls::signbit(py::unsigned_nan(real_for<X>(x)));
}
template <arithmetic A, arithmetic B, class T = decltype(A{} + B{})>
LS_FN T min(A a, B b) {
  return py::fmin(T(a), T(b));
}
template <arithmetic A, arithmetic B, class T = decltype(A{} + B{})>
LS_FN T max(A a, B b) {
  return py::fmax(T(a), T(b));
}

template <class T>
LS_FN void sincos(exactly<T> x, T* sine, T* cosine) {
  *sine = ls::sin(x), *cosine = ls::cos(x);
}
template <class T>
LS_FN void sincospi(exactly<T> x, T* sine, T* cosine) {
  *sine = py::sinpi(x), *cosine = py::sinpi(x, 1);
}
template <class T>
LS_FN T modf(exactly<T> x, T* whole) {
  return *whole = py::modf(x).second, py::modf(x).first;
}
template <arithmetic X>
LS_FN auto frexp(X x, int* exponent) {
  return *exponent = py::frexp(real_for<X>(x)).second, py::frexp(real_for<X>(x)).first;
}
template <arithmetic X>
LS_FN auto ldexp(X x, int exponent) {
  return py::ldexp(real_for<X>(x), exponent);
}

// Functions of fixed types.
#define LS_FIXED(Result, name, parameters, ...) \
  template <class = void>                       \
  LS_FN Result name parameters {                \
    return __VA_ARGS__;                         \
  }
LS_FIXED(void, sincosf, (float x, float* sine, float* cosine), cuda_c::sincos(x, sine, cosine))
LS_FIXED(void, __sincosf, (float x, float* sine, float* cosine), cuda_c::sincos(x, sine, cosine))
LS_FIXED(void, sincospif, (float x, float* sine, float* cosine), cuda_c::sincospi(x, sine, cosine))
LS_FIXED(float, __powf, (float x, float y), cuda_c::pow(x, y))
LS_FIXED(float, __fdividef, (float x, float y), x / y)
LS_FIXED(float, fdividef, (float x, float y), x / y)
LS_FIXED(float, __frsqrt_rn, (float x), 1 / ls::sqrt(double(x)))
LS_FIXED(float, fmaf, (float a, float b, float c), ls::fma(a, b, c))
LS_FIXED(float, modff, (float x, float* whole), cuda_c::modf(x, whole))
LS_FIXED(float, frexpf, (float x, int* exponent), cuda_c::frexp(x, exponent))
LS_FIXED(float, ldexpf, (float x, int exponent), cuda_c::ldexp(x, exponent))
LS_FIXED(long, labs, (long x), ls::abs(x))
LS_FIXED(long long, llabs, (long long x), ls::abs(x))

// These are exact, so a GPU keeps its own.
#ifndef __CUDA_ARCH__
LS_FIXED(float, __saturatef, (float x), x > 0 ? ls::min(x, 1) : 0)
LS_FIXED(float, __fmaf_rn, (float a, float b, float c), ls::fma(a, b, c))
LS_FIXED(float, __fadd_rn, (float a, float b), a + b)
LS_FIXED(float, __fsub_rn, (float a, float b), a - b)
LS_FIXED(float, __fmul_rn, (float a, float b), a* b)
LS_FIXED(float, __fdiv_rn, (float a, float b), a / b)
LS_FIXED(float, __frcp_rn, (float x), 1 / x)
LS_FIXED(float, __fsqrt_rn, (float x), ls::sqrt(x))
LS_FIXED(double, __fma_rn, (double a, double b, double c), ls::fma(a, b, c))
LS_FIXED(double, __dadd_rn, (double a, double b), a + b)
LS_FIXED(double, __dsub_rn, (double a, double b), a - b)
LS_FIXED(double, __dmul_rn, (double a, double b), a* b)
LS_FIXED(double, __ddiv_rn, (double a, double b), a / b)
LS_FIXED(double, __dsqrt_rn, (double x), ls::sqrt(x))
LS_FIXED(float, __int2float_rn, (int x), x)
LS_FIXED(float, __uint2float_rn, (unsigned x), x)
LS_FIXED(float, __double2float_rn, (double x), x)
LS_FIXED(int, __float_as_int, (float x), ls::bit_cast<int>(x))
LS_FIXED(unsigned, __float_as_uint, (float x), ls::bit_cast<unsigned>(x))
LS_FIXED(float, __int_as_float, (int x), ls::bit_cast<float>(x))
LS_FIXED(float, __uint_as_float, (unsigned x), ls::bit_cast<float>(x))
LS_FIXED(long long, __double_as_longlong, (double x), ls::bit_cast<long long>(x))
LS_FIXED(double, __longlong_as_double, (long long x), ls::bit_cast<double>(x))
LS_FIXED(int, __popc, (unsigned x), ls::popcount(x))
LS_FIXED(int, __popcll, (unsigned long long x), ls::popcount(x))
LS_FIXED(int, __clz, (int x), ls::countl_zero(x))
LS_FIXED(int, __clzll, (long long x), ls::countl_zero(x))
LS_FIXED(int, __ffs, (int x), py::first_set(x))
LS_FIXED(int, __ffsll, (long long x), py::first_set(x))
LS_FIXED(unsigned, __brev, (unsigned x), ls::bit_reverse(x))
LS_FIXED(unsigned long long, __brevll, (unsigned long long x), ls::bit_reverse(x))
LS_FIXED(int, __mul24, (int a, int b), int(int64_t(a << 8 >> 8) * (b << 8 >> 8)))
LS_FIXED(unsigned, __umul24, (unsigned a, unsigned b), (a & 0xffffff) * (b & 0xffffff))
LS_FIXED(int, __mulhi, (int a, int b), int(int64_t(a) * b >> 32))
LS_FIXED(unsigned, __umulhi, (unsigned a, unsigned b), unsigned(uint64_t(a) * b >> 32))
LS_FIXED(unsigned long long, __umul64hi, (unsigned long long a, unsigned long long b),
         static_cast<unsigned __int128>(a) * b >> 64)

#define LS_ROUNDED(name, From, To)                                  \
  LS_FIXED(To, name##_rn, (From x), py::saturate<To>(ls::rint(x)))  \
  LS_FIXED(To, name##_rd, (From x), py::saturate<To>(ls::floor(x))) \
  LS_FIXED(To, name##_ru, (From x), py::saturate<To>(ls::ceil(x)))  \
  LS_FIXED(To, name##_rz, (From x), py::saturate<To>(x))
LS_ROUNDED(__float2int, float, int)
LS_ROUNDED(__float2uint, float, unsigned)
LS_ROUNDED(__double2int, double, int)
LS_ROUNDED(__double2ll, double, long long)
#undef LS_ROUNDED
#endif
#undef LS_FIXED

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
