// See `search_job`, and `bin_finder`.

typedef struct { address table, values, out; i64 table_size, count, right; } search_job;
#define KERNEL(name) LS_KERNEL(256) name(BUFFER(table), BUFFER(values), BUFFER(out), const search_job job)

LS_INLINE bool passes(T element, T x, bool right) { return right ? !sorts_before(x, element) : sorts_before(element, x); }

LS_INLINE i64 insertion_point(global const T* sorted, i64 count, T x, bool right) {
  i64 first = 0;
  for (; count > 1; count -= count / 2) first += passes(sorted[first + count / 2 - 1], x, right) ? count / 2 : 0;
  return first + passes(sorted[first], x, right);
}

#if WANTED == 0
KERNEL(search) {
  if (THREAD < job.count) AT(i64, out)[THREAD] = insertion_point(AT(T, table), job.table_size, AT(T, values)[THREAD], job.right);
}
#else
LS_INLINE int bin_of(global const T* edges, int bins, T x) {
  return x >= edges[0] && x <= edges[bins] ? insertion_point(edges, bins, x, true) - 1 : -1;
}
#endif

#if WANTED == 1
KERNEL(search) {
  if (THREAD < job.count) AT(i32, out)[THREAD] = bin_of(AT(T, table), job.table_size - 1, AT(T, values)[THREAD]);
}
#elif WANTED == 2
/// A group first counts in its local memory.
KERNEL(search) {
  local u32 counts[MOST_BINS];
  const int bins = job.table_size - 1;
  for (int k = LS_THREAD; k < bins; k += 256) counts[k] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (i64 k = THREAD; k < job.count; k += get_global_size(0)) {
    const int bin = bin_of(AT(T, table), bins, AT(T, values)[k]);
    if (bin >= 0) atomic_inc(counts + bin);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int k = LS_THREAD; k < bins; k += 256) add_wide(AT(u64, out) + k, counts[k]);
}
#endif
