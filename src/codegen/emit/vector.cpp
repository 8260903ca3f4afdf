#include "codegen/emit/dialect.hpp"

namespace lockstep::compiler {
namespace {

// Compilers have no portable spelling for some vector instructions, and the auto-vectoriser is off because GCC 12's
// can fuse a multiply and an add. So x86 names its instructions, and any other processor goes lane by lane.
constexpr std::string_view prelude = R"(
#define LS_INLINE static inline __attribute__((always_inline))
#define LS_VECTOR(T) typedef T v##T __attribute__((vector_size(lanes * sizeof(T))));
LS_VECTOR(i8) LS_VECTOR(i16) LS_VECTOR(i32) LS_VECTOR(i64) LS_VECTOR(u8) LS_VECTOR(u16) LS_VECTOR(u32) LS_VECTOR(u64)
LS_VECTOR(f32) LS_VECTOR(f64)
#define LS_EACH_LANE(V, expression) { V r = {}; for (int l = 0; l < lanes; ++l) r[l] = expression; return r; }
#if defined(__AVX2__) && defined(__FMA__)
#define LS_X86 1
#endif
#ifdef __AVX512VL__
#define LS_ROUND(mode) "vrndscale", "$" #mode ","
#else
#define LS_ROUND(mode) "vround", "$" #mode ","
#endif
#ifdef LS_X86
#define LS_UNARY_(name, instruction, immediate) \
  template <class V> LS_INLINE V name(V a) { \
    V r; \
    if constexpr (sizeof(a[0]) == 4) asm(instruction "ps " immediate "%1, %0" : "=v"(r) : "v"(a)); \
    else asm(instruction "pd " immediate "%1, %0" : "=v"(r) : "v"(a)); \
    return r; \
  }
#else
#define LS_UNARY_(name, instruction, immediate) template <class V> LS_INLINE V name(V a) LS_EACH_LANE(V, name(a[l]))
#endif
#define LS_UNARY(name, ...) \
  LS_INLINE f32 name(f32 a) { return __builtin_##name##f(a); } \
  LS_INLINE f64 name(f64 a) { return __builtin_##name(a); } \
  LS_UNARY_(name, __VA_ARGS__)

namespace ls {
template <class To, class From> LS_INLINE To bit_cast(From a) { To b; __builtin_memcpy(&b, &a, sizeof b); return b; }
template <class V> struct __attribute__((packed, may_alias)) unaligned { V value; };
template <class V> LS_INLINE V load(const void* from) { return ((const unaligned<V>*)from)->value; }
template <class V> LS_INLINE void store(void* to, V a) { ((unaligned<V>*)to)->value = a; }

LS_UNARY(sqrt, "vsqrt", "")
LS_UNARY(rint, LS_ROUND(8)) LS_UNARY(floor, LS_ROUND(9)) LS_UNARY(ceil, LS_ROUND(10)) LS_UNARY(trunc, LS_ROUND(11))
LS_INLINE f32 abs(f32 a) { return __builtin_fabsf(a); }
LS_INLINE f64 abs(f64 a) { return __builtin_fabs(a); }
template <class V> LS_INLINE V abs(V a) { using I = decltype(a < a); return (V)((I)a & ~(I)(-V{})); }
LS_INLINE f32 fmod(f32 a, f32 b) { return __builtin_fmodf(a, b); }
LS_INLINE f64 fmod(f64 a, f64 b) { return __builtin_fmod(a, b); }

LS_INLINE f32 fma(f32 a, f32 b, f32 c) { return __builtin_fmaf(a, b, c); }
LS_INLINE f64 fma(f64 a, f64 b, f64 c) { return __builtin_fma(a, b, c); }
template <class V> LS_INLINE V fma(V a, V b, V c) {
#if defined(LS_X86) && !defined(__clang__)
  constexpr bool single = sizeof(a[0]) == 4;
#ifdef __AVX512F__
  if constexpr (sizeof(V) == 64 && single) return __builtin_ia32_vfmaddps512_mask(a, b, c, -1, 4);
  if constexpr (sizeof(V) == 64 && !single) return __builtin_ia32_vfmaddpd512_mask(a, b, c, -1, 4);
#endif
  if constexpr (sizeof(V) == 32 && single) return __builtin_ia32_vfmaddps256(a, b, c);
  if constexpr (sizeof(V) == 32 && !single) return __builtin_ia32_vfmaddpd256(a, b, c);
  if constexpr (sizeof(V) == 16 && single) return __builtin_ia32_vfmaddps(a, b, c);
#elif defined(LS_X86)
  if constexpr (sizeof(a[0]) == 4) asm("vfmadd213ps %2, %1, %0" : "+v"(a) : "v"(b), "v"(c));
  else asm("vfmadd213pd %2, %1, %0" : "+v"(a) : "v"(b), "v"(c));
  return a;
#endif
  LS_EACH_LANE(V, fma(a[l], b[l], c[l]))
}

LS_INLINE u32 multiply_high(u32 a, u32 b) { return u32(u64(a) * b >> 32); }
LS_INLINE u64 multiply_high(u64 a, u64 b) { return u64((unsigned __int128)a * b >> 64); }
template <class V> LS_INLINE V multiply_high(V a, V b) {
#ifdef LS_X86
  if constexpr (sizeof(a[0]) == 4) {
    typedef u64 pairs __attribute__((vector_size(sizeof(vu32))));
    pairs even, odd;
    asm("vpmuludq %2, %1, %0" : "=v"(even) : "v"(a), "v"(b));
    asm("vpmuludq %2, %1, %0" : "=v"(odd) : "v"((V)(bit_cast<pairs>(a) >> 32)), "v"((V)(bit_cast<pairs>(b) >> 32)));
    return (V)(even >> 32 | (odd & 0xffffffff00000000));
  }
#endif
  LS_EACH_LANE(V, multiply_high(a[l], b[l]))
}

template <class V> LS_INLINE bool any(V mask) {
#ifdef LS_X86
  if constexpr (sizeof(V) == 64) {
    u16 set;
    asm("vptestmd %1, %1, %0" : "=k"(set) : "v"(mask));
    return set != 0;
  }
  typedef char bytes32 __attribute__((vector_size(32))), bytes16 __attribute__((vector_size(16)));
  if constexpr (sizeof(V) == 32) return __builtin_ia32_pmovmskb256((bytes32)mask) != 0;
  if constexpr (sizeof(V) == 16) return __builtin_ia32_pmovmskb128((bytes16)mask) != 0;
#endif
  u64 set = 0;
  for (unsigned k = 0; k < sizeof mask / 8; ++k) set |= load<u64>((const char*)&mask + 8 * k);
  return set != 0;
}
template <int first, int... l, class V> LS_INLINE V alternate(V a, V b) {
#ifdef __clang__
  return __builtin_shufflevector(a, b, (first + 2 * l)...);
#else
  return __builtin_shuffle(a, b, decltype(a < a){(first + 2 * l)...});
#endif
}

template <class M, class V, class F, class... X>
static __attribute__((noinline, cold)) V patch(M mask, V usual, F rare, X... x) LS_EACH_LANE(V, mask[l] ? rare(x[l]...) : usual[l])
template <class M, class V, class F, class... X> LS_INLINE V rarely(M mask, V usual, F rare, X... x) {
  return __builtin_expect(any(mask), 0) ? patch(mask, usual, rare, x...) : usual;
}

template <class M, class V> static __attribute__((noinline, cold)) void fill_cell(M failed, V witness, i64* cell) {
  for (int l = 0; l < lanes; ++l)
    if (failed[l] && __atomic_load_n(cell, __ATOMIC_RELAXED) == 0) { __atomic_store_n(cell + 1, i64(witness[l]), __ATOMIC_RELAXED); __atomic_store_n(cell, 1, __ATOMIC_RELAXED); }
}
template <class M, class V> LS_INLINE void report(M failed, V witness, u64 cell) {
  if (__builtin_expect(any(failed), 0)) fill_cell(failed, witness, (i64*)cell);
}

template <class T> LS_INLINE T atomic_compare_exchange(T* at, T expected, T desired) {
  __atomic_compare_exchange_n(at, &expected, desired, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  return expected;
}
template <class T> LS_INLINE T atomic_max(T* at, T a) {
  T old = __atomic_load_n(at, __ATOMIC_RELAXED);
  while (old < a && !__atomic_compare_exchange_n(at, &old, a, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {}
  return old;
}

// Past the caches, so that the line is not read first. `to` is aligned.
template <class V> LS_INLINE void stream(void* to, V a) {
#ifdef LS_X86
  if constexpr (sizeof(V) >= 16) { asm("vmovntdq %1, %0" : "=m"(*(V*)to) : "v"(a)); return; }
#endif
  store(to, a);
}
}
)";

using enum ir::prim;

constexpr spelling scalars[] = {
    {first_lane, "{0}[0]"},
    {any, "ls::any({0})"},
    {prefetch, "__builtin_prefetch({0}, 0, 2);"},
    {atomic_add, "__atomic_fetch_add({0}, {1}, __ATOMIC_RELAXED)"},
    {atomic_max, "ls::atomic_max({0}, {1})"},
    {atomic_compare_exchange, "ls::atomic_compare_exchange({0}, {1}, {2})"},
};

// A boolean lane has all its bits set, or none. The emitter converts between widths.
constexpr spelling vectors[] = {
    {bit_not, "~{0}"},
    {convert, "{0} ? {T}{{}} + 1 : {T}{{}}", ir::booleans},
    {bit_cast, "({T}){0}"},
    {rarely, "ls::rarely({0}, {1}, {F}, {A})"},
    {report_unless, "ls::report(~{0}, {1}, {2});"},
    {lane_index, "{T}{{LS_LANE_NUMBERS}}"},
    {read, "ls::load<{T}>({0} + {1})"},
    {write, "ls::store({0} + {1}, {2});"},
    {stream, "ls::stream({0} + {1}, {2});"},
    {broadcast, "{T}{{}} - i8({0})", ir::booleans},
    {broadcast, "{0} - {T}{{}}"},  // adding to zero would lose the sign of -0
    {even_lanes, "ls::alternate<0, LS_LANE_NUMBERS>({0}, {1})"},
    {odd_lanes, "ls::alternate<1, LS_LANE_NUMBERS>({0}, {1})"},
};

}  // namespace

const dialect vector_dialect{
    .name = "vector-c++",
    .prelude = prelude,
    .entry_point = R"(extern "C" void)",
    .outlined_function = "static __attribute__((noinline))",
    .rare_attribute = " __attribute__((cold))",
    .unroll = "#pragma GCC unroll {}",
    .scalars = scalars,
    .vectors = vectors,
};

}  // namespace lockstep::compiler
