// One of three kernels. With COUNTED_BINS above 0, a block counts up to that many bins in its shared memory.
#include "routines/gpu/block.h"
#include "routines/gpu/elements.h"
#include "routines/search/find.h"
#include "routines/search/job.h"

typedef search_job Job;

#if FINDS_POINTS
KERNEL(find_points) {
  const Job job = JOB;
  const i64 k = thread_number();
  if (k >= job.count) return;
  const Element value = ((IN_GLOBAL const Element*)job.values)[k];
  ((IN_GLOBAL i64*)job.out)[k] =
      insertion_point((IN_GLOBAL const Element*)job.table, job.table_size, value, job.right != 0);
}
#elif COUNTED_BINS == 0
KERNEL(find_bins) {
  const Job job = JOB;
  const bins among = bins_between((IN_GLOBAL const Element*)job.table, job.table_size);
  for (i64 k = thread_number(); k < job.count; k += thread_count())
    ((IN_GLOBAL i32*)job.out)[k] = bin_of(among, ((IN_GLOBAL const Element*)job.values)[k]);
}
#else
CONSTANT(width, 16 / sizeof(Element));
CONSTANT(in_flight, 2);  // loads

typedef struct ALIGNED(16) {
  Element of[width];
} packet;

FUNCTION void count_value(const bins among, IN_SHARED u32* counts, Element value) {
  const int bin = bin_of(among, value);
  if (bin >= 0) ATOMIC_ADD(counts + bin, 1);
}

KERNEL(count_bins) {
  const Job job = JOB;
  SHARED u32 counts[COUNTED_BINS + 1];
  for (int k = THREAD; k < job.table_size; k += THREADS) counts[k] = 0;
#if EDGES_ARE_SHARED
  SHARED Element edges[COUNTED_BINS + 1];
  for (int k = THREAD; k < job.table_size; k += THREADS) edges[k] = ((IN_GLOBAL const Element*)job.table)[k];
#else
  IN_GLOBAL const Element* const edges = (IN_GLOBAL const Element*)job.table;
#endif
  BARRIER();

  const bins among = bins_between(edges, job.table_size);
  IN_GLOBAL const Element* const values = (IN_GLOBAL const Element*)job.values;
  const i64 rounds = is_aligned(values, sizeof(packet)) ? job.count / (width * in_flight) : 0;
  for (i64 k = thread_number(); k < rounds; k += thread_count()) {
    packet loaded[in_flight];
    UNROLLED for (int j = 0; j < in_flight; ++j) loaded[j] = ((IN_GLOBAL const packet*)values)[j * rounds + k];
    UNROLLED for (int j = 0; j < in_flight * width; ++j) count_value(among, counts, loaded[j / width].of[j % width]);
  }
  for (i64 k = rounds * width * in_flight + thread_number(); k < job.count; k += thread_count())
    count_value(among, counts, values[k]);
  BARRIER();

  for (int k = THREAD; k < job.table_size - 1; k += THREADS)
    if (counts[k] != 0) add_wide((IN_GLOBAL u64*)job.out + k, counts[k]);
}
#endif
