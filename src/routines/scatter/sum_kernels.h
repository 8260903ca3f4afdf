// Scatter-add of floats; see exact_sum.h. Each part of a slot is a place with a scale and limbs of its own.
//
// IS_DENSE says that the terms outnumber the cells, which are too many for a GPU's nearest cache. To look up a cell's
// scale then costs as much as to add to it, and bounds on all scales spare most terms that. So every place is opened
// before the terms are measured. Otherwise only those with a term are opened, afterwards.
#include "routines/scatter/terms.h"
// This needs the elements.
#include "routines/scatter/exact_sum.h"

// The two words of `job.bounds`. The least scale is kept inverted, so that both rise from 0.
CONSTANT(least_inverted, 0);
CONSTANT(greatest, 1);

/// With IS_DENSE, all these limbs are followed by coarse ones, for the terms that lose nothing at the greatest scale.
FUNCTION i64 limb_index(const Job job, i64 place, int limb, bool is_coarse) {
  return (is_coarse ? job.slots * PARTS + place : place) * limb_count + limb;
}

FUNCTION bool is_open(const Job job, i64 place) {
  return place < job.slots * PARTS && (IS_DENSE || job.scales[place] != untouched);
}

FUNCTION IN_GLOBAL Part* cell_at(const Job job, i64 place) {
  return (IN_GLOBAL Part*)job.cells + (IS_DENSE ? place : cell_of(job, place / PARTS) * PARTS + place % PARTS);
}

FUNCTION i64 first_place_of(const Job job, i64 offset) { return (IS_DENSE ? offset : slot_of(job, offset)) * PARTS; }

/// Counts each old value in its place's scale, and clears the limbs.
KERNEL(open_sums) {
  const Job job = JOB;
  const i64 place = thread_number();
  const bool opens = is_open(job, place);
  const u32 scale = opens ? scale_of(*cell_at(job, place)) : untouched;
  if (opens) {
    job.scales[place] = IS_DENSE ? scale : max(scale, job.scales[place]);
    for (int k = 0; k < limb_count; ++k) {
      job.tallies[limb_index(job, place, k, false)] = 0;
      if (IS_DENSE) job.tallies[limb_index(job, place, k, true)] = 0;
    }
  }
  if (IS_DENSE) {
    raise_bound(job.bounds + least_inverted, opens ? ~scale : 0);
    raise_bound(job.bounds + greatest, scale);
  }
}

KERNEL(measure) {
  const Job job = JOB;
  const u32 least = IS_DENSE ? ~job.bounds[least_inverted] : untouched;
  u32 most = 0;
  FOR_EACH_TERM(job, some, k) {
    IN_GLOBAL u32* const scales = job.scales + first_place_of(job, some.offsets[k]);
    UNROLLED for (int part = 0; part < PARTS; ++part) {
      const u32 scale = scale_of(some.values[k].part[part]);
      most = max(most, scale);
      if (scale > least && scales[part] < scale) ATOMIC_MAX(scales + part, scale);
    }
  }
  if (IS_DENSE) raise_bound(job.bounds + greatest, most);
}

/// Neighbouring threads share a term, and add one limb of one part each. Their atomics then fall into one sector of the
/// cache, and cost little more than one.
KERNEL(deposit) {
  const Job job = JOB;
  SHARED u32 halves[tally_words];
  const tallies sums = open_tallies(job.tallies, job.slots * PARTS * limb_count, halves);
  const u32 most = IS_DENSE ? job.bounds[greatest] : untouched;
  const int width = (int)job.limb_width;
  FOR_EACH_SHARED_TERM(job, SHARERS, some, k) {
    const i64 first = first_place_of(job, some.offsets[k]);
    UNROLLED for (int turn = 0; turn < PARTS * limb_count / SHARERS; ++turn) {
      const int number = turn * SHARERS + THREAD % SHARERS, part = number / limb_count, limb = number % limb_count;
      const Part value = part == 0 ? real_of(some.values[k]) : imaginary_of(some.values[k]);
      const bool is_coarse = IS_DENSE && is_multiple(value, most, width);
      const limbs term = split(value, is_coarse ? most : READ_ONLY(job.scales + first + part), width);
      const u64 amount = limb == 0 ? term.of[0] : term.of[limb_count - 1];
      if (amount != 0) add_to_tally(sums, limb_index(job, first + part, limb, is_coarse), amount);
    }
  }
  close_tallies(sums);
}

KERNEL(close_sums) {
  const Job job = JOB;
  const i64 place = thread_number();
  if (!is_open(job, place)) return;
  IN_GLOBAL Part* const cell = cell_at(job, place);
  const Part old = *cell;
  const u32 scale = job.scales[place];
  limbs total = split(old, scale, (int)job.limb_width);
  for (int k = 0; k < limb_count; ++k) total.of[k] += job.tallies[limb_index(job, place, k, false)];
  if (IS_DENSE) {
    limbs coarse;
    for (int k = 0; k < limb_count; ++k) coarse.of[k] = job.tallies[limb_index(job, place, k, true)];
    coarse = at_lesser_scale(coarse, job.bounds[greatest] - scale, (int)job.limb_width);
    for (int k = 0; k < limb_count; ++k) total.of[k] += coarse.of[k];
  }
  if (IS_DENSE && old != old) return;  // a NaN without terms keeps its bits
  *cell = rounded(total, scale, (int)job.limb_width);
}
