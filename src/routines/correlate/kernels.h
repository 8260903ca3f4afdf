#include "routines/correlate/lanes.h"
#include "routines/correlate/tile.h"

typedef correlate_job Job;

KERNEL(correlate) {
  const Job job = JOB;
  compute_tile(&job, (i64)BLOCK * THREADS * ITEMS + THREAD);
}
