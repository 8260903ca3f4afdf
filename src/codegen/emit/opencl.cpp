#include "codegen/emit/dialect.hpp"

namespace lockstep::compiler {
namespace {

using enum ir::prim;

// Where a type's name is followed by a parenthesis, a macro turns it into a cast.
constexpr std::string_view types = R"(
typedef char i8; typedef short i16; typedef int i32; typedef long i64; typedef float f32;
typedef uchar u8; typedef ushort u16; typedef uint u32; typedef ulong u64;
#ifdef LS_HAS_FLOAT64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double f64;
#endif
#define i8(a) ((i8)(a))
#define i16(a) ((i16)(a))
#define i32(a) ((i32)(a))
#define i64(a) ((i64)(a))
#define u8(a) ((u8)(a))
#define u16(a) ((u16)(a))
#define u32(a) ((u32)(a))
#define u64(a) ((u64)(a))
#define f32(a) ((f32)(a))
#define f64(a) ((f64)(a)))";

constexpr std::string_view prelude = R"(
#define LS_INLINE static inline __attribute__((always_inline))
#if defined(cl_khr_int64_base_atomics) && defined(cl_khr_int64_extended_atomics)
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
#endif
#define as_i8 as_char
#define as_i16 as_short
#define as_i32 as_int
#define as_i64 as_long
#define as_u8 as_uchar
#define as_u16 as_ushort
#define as_u32 as_uint
#define as_u64 as_ulong
#define as_f32 as_float
#define as_f64 as_double
)";

constexpr spelling scalars[] = {
    {remainder, "fmod({0}, {1})", ir::floats},
    {abs, "fabs({0})"},
    {sqrt, "sqrt({0})"},
    {fma, "fma({0}, {1}, {2})"},
    {floor, "floor({0})"},
    {ceil, "ceil({0})"},
    {trunc, "trunc({0})"},
    {rint, "rint({0})"},
    {multiply_high, "mul_hi({0}, {1})"},
    {bit_cast, "as_{T}({0})"},
    {report_unless, "if (!{0}) LS_REPORT(reports, {1}, {2});"},
    {block_index, "get_group_id(0)"},
    {thread_index, "get_local_id(0)"},
    {shared_array, "local {E} {V}[{N}] __attribute__((aligned(16)));"},
    {barrier, "barrier(CLK_LOCAL_MEM_FENCE);"},
    {atomic_add, "atom_add({0}, {1})"},
    {atomic_max, "atom_max({0}, {1})"},
    {atomic_compare_exchange, "atom_cmpxchg({0}, {1}, {2})"},
};

constexpr approximation approximations[] = {
    {"exp", "native_exp"},     {"exp2", "native_exp2"}, {"log", "native_log"}, {"log2", "native_log2"},
    {"log10", "native_log10"}, {"sin", "native_sin"},   {"cos", "native_cos"}, {"tan", "native_tan"},
};

}  // namespace

const dialect opencl_dialect{
    .name = "opencl",
    .types = types,
    .prelude = prelude,
    .entry_point = "kernel __attribute__((reqd_work_group_size({}, 1, 1))) void",
    .outlined_function = "static __attribute__((noinline))",
    .global_qualifier = "global ",
    .shared_qualifier = "local ",
    .scalars = scalars,
    .approximations = approximations,
    .takes_buffers = true,
};

}  // namespace lockstep::compiler
