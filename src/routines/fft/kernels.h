// One step of the form FORM, with a thread for each item of each line.
#include "routines/fft/gpu_lines.h"
#include "routines/fft/steps.h"

typedef fft_job Job;

KERNEL(run_step) {
  const Job job = JOB;
  const Index thread = (Index)BLOCK * THREADS + THREAD, inner = (Index)job.inner, items = (Index)job.now.items;
  if (thread >= (Index)job.threads) return;
  const Index column = thread % inner, j = thread / inner % items, row = thread / inner / items;
  IN_GLOBAL const Number* const factors = (IN_GLOBAL const Number*)job.factors;
  const Line line = {(IN_GLOBAL const Number*)job.from + (row * (Index)job.now.in_length * inner + column),
                     (IN_GLOBAL Number*)job.to + (row * (Index)job.now.out_length * inner + column),
                     factors + job.now.table,
                     factors + job.now.roots,
                     inner,
                     from_bits((Bits)job.scale_bits)};
  run_item(&job.now, &line, j, j % (Index)job.now.span);
}
