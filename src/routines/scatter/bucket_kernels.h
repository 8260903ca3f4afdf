// Groups a scatter's terms by the range of cells that they fall in, so that its tables pass through the cache once.
// There is a bucket for each thread of a block. The order within a bucket depends on timing, which exact sums allow.
#include "routines/scatter/terms.h"

CONSTANT(tile_terms, (THREADS * ITEMS));

/// Terms that are skipped go into the last bucket, on whose count no other's place depends.
FUNCTION int bucket_of(const Job job, Offset offset) { return offset < 0 ? THREADS - 1 : offset >> job.bucket_shift; }

KERNEL(count_buckets) {
  const Job job = JOB;
  SHARED u32 counts[THREADS];
  counts[THREAD] = 0;
  BARRIER();
  FOR_EACH_TERM(job, some, k) {
    ATOMIC_ADD(counts + bucket_of(job, some.offsets[k]), 1);
  }
  BARRIER();
  if (counts[THREAD] != 0) ATOMIC_ADD(job.buckets + THREAD, counts[THREAD]);
}

/// A block groups a tile in shared memory, so that it writes runs of neighbours.
KERNEL(fill_buckets) {
  const Job job = JOB;
  SHARED u32 starts[THREADS], shifts[THREADS], sums[sum_words];
  SHARED Offset grouped_offsets[tile_terms];
  SHARED Element grouped_values[tile_terms];
  const i64 first = (i64)BLOCK * tile_terms;
  const int count = is_disabled(&job) ? 0 : (int)lesser(job.terms - first, tile_terms);
  starts[THREAD] = 0;
  Offset offsets[ITEMS];
  Element values[ITEMS];
  UNROLLED for (int k = 0; k < ITEMS; ++k) {
    if (THREAD + k * THREADS >= count) continue;
    offsets[k] = ((IN_GLOBAL const Offset*)job.offsets)[first + THREAD + k * THREADS];
    values[k] = ((IN_GLOBAL const Element*)job.values)[first + THREAD + k * THREADS];
  }
  BARRIER();
  u32 ranks[ITEMS];
  UNROLLED for (int k = 0; k < ITEMS; ++k) {
    if (THREAD + k * THREADS < count) ranks[k] = ATOMIC_ADD(starts + bucket_of(job, offsets[k]), 1);
  }
  BARRIER();

  const u32 own = starts[THREAD], taken = own == 0 ? 0 : ATOMIC_ADD(job.buckets + THREADS + THREAD, own);
  starts[THREAD] = block_sum_before(own, sums);
  shifts[THREAD] = block_sum_before(job.buckets[THREAD], sums) + taken - starts[THREAD];
  BARRIER();
  UNROLLED for (int k = 0; k < ITEMS; ++k) {
    if (THREAD + k * THREADS >= count) continue;
    const u32 rank = starts[bucket_of(job, offsets[k])] + ranks[k];
    grouped_offsets[rank] = offsets[k];
    grouped_values[rank] = values[k];
  }
  BARRIER();
  for (int rank = THREAD; rank < count; rank += THREADS) {
    const u32 place = shifts[bucket_of(job, grouped_offsets[rank])] + rank;
    ((IN_GLOBAL Offset*)job.grouped_offsets)[place] = grouped_offsets[rank];
    ((IN_GLOBAL Element*)job.grouped_values)[place] = grouped_values[rank];
  }
}
