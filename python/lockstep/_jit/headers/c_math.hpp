// CUDA C's math functions and intrinsics. The functions are Lockstep's on a GPU too, so the bits are the same. It
// follows functions.hpp and cuda_c.hpp.
namespace {
namespace cuda_c {

// Each function of x, or of x and y, also has a name that ends in f and computes in float.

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
LS_OF_ONE(normcdf, py::normcdf(x));
LS_OF_ONE(erfinv, py::erfinv(x));
LS_OF_ONE(erfcinv, py::erfcinv(x));
LS_OF_ONE(normcdfinv, T(0 - 1.4142135623730951 * py::erfcinv(2.0 * x)));
LS_OF_ONE(erfcx, py::erfcx(x));
LS_OF_ONE(logb, x == 0 ? -T(py::infinity()) : ls::isfinite(x) ? T(py::frexp(x).second - 1) : ls::abs(x));
LS_OF_ONE(ilogb, x != x ? -0x7fffffff - 1 : py::saturate<int>(cuda_c::logb(x)));
LS_OF_ONE(nearbyint, ls::rint(x));
LS_OF_ONE(round, py::round_away(x));
LS_OF_ONE(lround, py::saturate<long>(py::round_away(x)));
LS_OF_ONE(llround, py::saturate<long long>(py::round_away(x)));
LS_OF_ONE(lrint, py::saturate<long>(ls::rint(x)));
LS_OF_ONE(llrint, py::saturate<long long>(ls::rint(x)));
LS_OF_TWO(pow, y == 2 ? x * x : ls::pow(x, y));
LS_OF_TWO(atan2, ls::atan2(x, y));
LS_OF_TWO(hypot, ls::hypot(x, y));
LS_OF_TWO(rhypot, T(0.5 / ls::hypot(x / 2.0, y / 2.0)));  // halved, since the length may overflow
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

template <arithmetic X>
LS_FN auto scalbn(X x, int exponent) {
  return cuda_c::ldexp(x, exponent);
}
template <arithmetic X>
LS_FN auto scalbln(X x, long exponent) {
  return py::ldexp(real_for<X>(x), exponent);
}
template <arithmetic X, arithmetic Y, class T = real_for<X, Y>>
LS_FN T remquo(X x, Y y, int* quotient) {
  return *quotient = py::remainder_quotient(T(x), T(y)), py::remainder(T(x), T(y));
}

/// The length of a vector, in double.
template <class T>
LS_FN double lockstep_length(int count, const T* parts) {
  double length = 0;
  for (int at = 0; at < count; ++at) length = ls::hypot(length, double(parts[at]));
  return length;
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
LS_FIXED(float, scalbnf, (float x, int exponent), cuda_c::scalbn(x, exponent))
LS_FIXED(float, scalblnf, (float x, long exponent), cuda_c::scalbln(x, exponent))
LS_FIXED(float, remquof, (float x, float y, int* quotient), cuda_c::remquo(x, y, quotient))
LS_FIXED(float, __exp10f, (float x), cuda_c::exp10(x))
LS_FIXED(float, __tanhf, (float x), cuda_c::tanh(x))
LS_FIXED(double, fdivide, (double x, double y), x / y)

#define LS_WITH_SUFFIX(T, f)                                                            \
  LS_FIXED(T, nan##f, (const char*), py::nan())                                         \
  LS_FIXED(T, norm##f, (int count, const T* parts), lockstep_length(count, parts))      \
  LS_FIXED(T, rnorm##f, (int count, const T* parts), 1 / lockstep_length(count, parts)) \
  LS_FIXED(T, norm3d##f, (T a, T b, T c), ls::hypot(ls::hypot(double(a), b), c))        \
  LS_FIXED(T, rnorm3d##f, (T a, T b, T c), 1 / cuda_c::norm3d<>(a, b, c))               \
  LS_FIXED(T, norm4d##f, (T a, T b, T c, T d), ls::hypot(cuda_c::norm3d<>(a, b, c), d)) \
  LS_FIXED(T, rnorm4d##f, (T a, T b, T c, T d), 1 / cuda_c::norm4d<>(a, b, c, d))
LS_WITH_SUFFIX(double, )
LS_WITH_SUFFIX(float, f)
#undef LS_WITH_SUFFIX

LS_FIXED(unsigned, umin, (unsigned a, unsigned b), ls::min(a, b))
LS_FIXED(unsigned, umax, (unsigned a, unsigned b), ls::max(a, b))
LS_FIXED(long long, llmin, (long long a, long long b), ls::min(a, b))
LS_FIXED(long long, llmax, (long long a, long long b), ls::max(a, b))
LS_FIXED(unsigned long long, ullmin, (unsigned long long a, unsigned long long b), ls::min(a, b))
LS_FIXED(unsigned long long, ullmax, (unsigned long long a, unsigned long long b), ls::max(a, b))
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
LS_FIXED(double, __drcp_rn, (double x), 1 / x)
LS_FIXED(double, __int2double_rn, (int x), x)
LS_FIXED(double, __uint2double_rn, (unsigned x), x)
LS_FIXED(double, __ll2double_rn, (long long x), x)
LS_FIXED(double, __ull2double_rn, (unsigned long long x), x)
LS_FIXED(float, __ll2float_rn, (long long x), x)
LS_FIXED(float, __ull2float_rn, (unsigned long long x), x)
LS_FIXED(float, __int2float_rn, (int x), x)
LS_FIXED(float, __uint2float_rn, (unsigned x), x)
LS_FIXED(float, __double2float_rn, (double x), x)
LS_FIXED(int, __float_as_int, (float x), ls::bit_cast<int>(x))
LS_FIXED(unsigned, __float_as_uint, (float x), ls::bit_cast<unsigned>(x))
LS_FIXED(float, __int_as_float, (int x), ls::bit_cast<float>(x))
LS_FIXED(float, __uint_as_float, (unsigned x), ls::bit_cast<float>(x))
LS_FIXED(long long, __double_as_longlong, (double x), ls::bit_cast<long long>(x))
LS_FIXED(double, __longlong_as_double, (long long x), ls::bit_cast<double>(x))
LS_FIXED(int, __double2hiint, (double x), int(ls::bit_cast<int64_t>(x) >> 32))
LS_FIXED(int, __double2loint, (double x), int(ls::bit_cast<int64_t>(x)))
LS_FIXED(double, __hiloint2double, (int high, int low), ls::bit_cast<double>(uint64_t(high) << 32 | unsigned(low)))
LS_FIXED(int, __hadd, (int a, int b), int((int64_t(a) + b) >> 1))
LS_FIXED(int, __rhadd, (int a, int b), int((int64_t(a) + b + 1) >> 1))
LS_FIXED(unsigned, __uhadd, (unsigned a, unsigned b), unsigned((uint64_t(a) + b) >> 1))
LS_FIXED(unsigned, __urhadd, (unsigned a, unsigned b), unsigned((uint64_t(a) + b + 1) >> 1))
LS_FIXED(unsigned, __sad, (int a, int b, unsigned sum), sum + unsigned(ls::abs(int64_t(a) - b)))
LS_FIXED(unsigned, __usad, (unsigned a, unsigned b, unsigned sum), sum + unsigned(ls::abs(int64_t(a) - b)))
LS_FIXED(long long, __mul64hi, (long long a, long long b), static_cast<__int128>(a) * b >> 64)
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

/// As PTX converts: a NaN gives 0 between types of 32 bits, and else only the highest bit.
template <class To, class From>
To lockstep_converted(From x) {
  return x != x && sizeof(To) + sizeof(From) > 8 ? To(1ULL << (8 * sizeof(To) - 1)) : py::saturate<To>(x);
}

#define LS_ROUNDED(name, From, To)                                        \
  LS_FIXED(To, name##_rn, (From x), lockstep_converted<To>(ls::rint(x)))  \
  LS_FIXED(To, name##_rd, (From x), lockstep_converted<To>(ls::floor(x))) \
  LS_FIXED(To, name##_ru, (From x), lockstep_converted<To>(ls::ceil(x)))  \
  LS_FIXED(To, name##_rz, (From x), lockstep_converted<To>(x))
LS_ROUNDED(__float2int, float, int)
LS_ROUNDED(__float2uint, float, unsigned)
LS_ROUNDED(__float2ll, float, long long)
LS_ROUNDED(__float2ull, float, unsigned long long)
LS_ROUNDED(__double2int, double, int)
LS_ROUNDED(__double2uint, double, unsigned)
LS_ROUNDED(__double2ll, double, long long)
LS_ROUNDED(__double2ull, double, unsigned long long)
#undef LS_ROUNDED
#endif
#undef LS_FIXED

}  // namespace cuda_c
}  // namespace
