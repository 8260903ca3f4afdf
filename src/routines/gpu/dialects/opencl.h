// The macros of portable source, in OpenCL C 1.2. cuda.h says what they mean.

#define FUNCTION LS_INLINE
#define CONSTANT(name, value) enum { name = (value) }
#define UNROLLED _Pragma("unroll")
#define NOT_UNROLLED _Pragma("unroll 1")
#define ALIGNED(bytes) __attribute__((aligned(bytes)))
#define UNLIKELY(condition) (condition)

// A kernel gets a buffer for each address of its job, and then the job's words: see runtime/buffer_arguments.hpp.
// gpu/source.cpp defines BUFFERS, `job_words` and JOB for the job at hand.
#define KERNEL(name) \
  kernel __attribute__((reqd_work_group_size(THREADS, 1, 1))) void name(BUFFERS const job_words given)
#define RESIDENT_KERNEL(name, blocks) KERNEL(name)
#define BUFFER(k) global char* buffer_##k
#define ADDRESS(k) (given.of[k] == 0 ? (global void*)0 : LS_AT(void, buffer_##k, given.of[k]))

#define THREAD ((u32)get_local_id(0))
#define BLOCK ((u32)get_group_id(0))
#define BLOCK_COUNT ((u32)get_num_groups(0))
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)

#define SHARED local
#define IN_SHARED local
#define IN_GLOBAL global
#define READ_ONLY(address) (*(address))
#define READ_ONCE(address) (*(address))

#define ATOMIC_ADD atomic_add
#define ATOMIC_MAX atomic_max
#define ATOMIC_CAS atomic_cmpxchg

#if HAS_WIDE_ATOMICS
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#define WIDE_ATOMIC_ADD atom_add
#define WIDE_ATOMIC_CAS atom_cmpxchg

/// `atom_max` would need a further extension.
FUNCTION void WIDE_ATOMIC_MAX(volatile global u64* target, u64 value) {
  for (u64 seen = *target; seen < value;) seen = atom_cmpxchg(target, seen, value);
}
#endif

#define POPCOUNT popcount
#define LEADING_ZEROS clz
#define FMA fma

typedef float2 f32_pair;
#ifdef LS_HAS_FLOAT64
typedef double2 f64_pair;
#endif
