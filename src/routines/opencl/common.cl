// What the kernels share. Each takes its buffers, and then a `job` that begins with an address in each.

typedef u64 address;
#define BUFFER(name) global char* name##_buffer
#define AT(T, name) LS_AT(T, name##_buffer, job.name)
#define THREAD i64(get_global_id(0))
#define EACH(k, count) _Pragma("unroll") for (int k = 0; k < (count); ++k)

LS_INLINE i64 groups_of(i64 size, i64 count) { return (count + size - 1) / size; }

/// In halves, since not every device has atomics of 64 bits.
LS_INLINE void add_wide(global u64* total, u64 amount) {
  global u32* const halves = (global u32*)total;
  const u32 low = u32(amount), high = u32(amount >> 32) + (low != 0 && atomic_add(halves, low) > ~low);
  if (high != 0) atomic_add(halves + 1, high);
}
