// What tile.h needs of a GPU. Neighbouring threads take neighbouring results, ITEMS each.
#include "routines/correlate/job.h"
#include "routines/gpu/block.h"
#include "routines/gpu/elements.h"

typedef Part Lanes;

CONSTANT(tile_items, ITEMS);
CONSTANT(item_step, THREADS);
CONSTANT(stack_levels, LEVELS);

FUNCTION Lanes lanes_at(IN_GLOBAL const Part* address) { return READ_ONLY(address); }

FUNCTION Lanes lanes_within(const correlate_job* job, i64 position, Part weight) {
  return (u64)position < (u64)job->length ? lanes_at((IN_GLOBAL const Part*)job->in + position) * weight : 0;
}

FUNCTION void store_lanes(const correlate_job* job, i64 position, Lanes sum) {
  if (position < job->count) ((IN_GLOBAL Part*)job->out)[position] = sum;
}
