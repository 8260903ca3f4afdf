// Scatter-add of floats; see exact_sum.h. Each part of a slot is a place with a scale and limbs of its own.
//
// IS_DENSE says that the terms outnumber the cells, which are too many for a GPU's nearest cache. To look up a cell's
// scale then costs as much as to add to it, and bounds on all scales spare most terms that. So every place is opened
// before the terms are measured. Otherwise only those with a term are opened, afterwards.
#include "routines/scatter/joint_sums.h"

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
  if (has_joint_sums(job) && job.survey->greatest[job.set] <= least) return;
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
FUNCTION void deposit_term(const Job job, const tallies sums, i64 offset, Element whole, u32 most) {
  const int width = (int)job.limb_width;
  const i64 first = first_place_of(job, offset);
  UNROLLED for (int turn = 0; turn < PARTS * limb_count / SHARERS; ++turn) {
    const int number = turn * SHARERS + THREAD % SHARERS, part = number / limb_count, limb = number % limb_count;
    const Part value = part == 0 ? real_of(whole) : imaginary_of(whole);
    limbs term;
    const bool is_coarse = IS_DENSE && split_exactly(value, most, width, &term);
    if (!is_coarse) term = split(value, READ_ONLY(job.scales + first + part), width);
    const u64 amount = limb == 0 ? term.of[0] : term.of[limb_count - 1];
    if (amount != 0) add_to_tally(sums, limb_index(job, first + part, limb, is_coarse), amount);
  }
}

KERNEL(deposit) {
  const Job job = JOB;
  SHARED u32 halves[tally_words];
  const tallies sums = open_tallies(job.tallies, job.slots * PARTS * limb_count, halves);
  const u32 most = IS_DENSE ? job.bounds[greatest] : untouched;
  if (joint_sums_hold(job, most)) {
    const i64 first = leftover_list(job.set) * job.leftover_room;
    const i64 end = first + job.leftover_counts[leftover_list(job.set)];
    for (i64 k = first + THREAD / SHARERS; k < end; k += THREADS / SHARERS)
      deposit_term(job, sums, ((IN_GLOBAL const Offset*)job.grouped_offsets)[k],
                   ((IN_GLOBAL const Element*)job.grouped_values)[k], most);
  } else {
    FOR_EACH_SHARED_TERM(job, SHARERS, some, k) {
      deposit_term(job, sums, some.offsets[k], some.values[k], most);
    }
  }
  close_tallies(sums);
}

/// Adds limbs whose scale is greater by so many steps.
FUNCTION void add_coarse(limbs* total, IN_GLOBAL const u64* stored, u32 steps, int width) {
  limbs coarse;
  for (int k = 0; k < limb_count; ++k) coarse.of[k] = stored[k];
  coarse = at_lesser_scale(coarse, steps, width);
  for (int k = 0; k < limb_count; ++k) total->of[k] += coarse.of[k];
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
    const u32 most = job.bounds[greatest];
    add_coarse(&total, job.tallies + limb_index(job, place, 0, true), most - scale, (int)job.limb_width);
    if (joint_sums_hold(job, most))
      add_coarse(&total, joint_limb(job, (u32)job.set, (u32)place, job.survey->shifts[job.set], 0),
                 job.survey->scale - scale, (int)job.limb_width);
  }
  if (IS_DENSE && old != old) return;  // a NaN without terms keeps its bits
  *cell = rounded(total, scale, (int)job.limb_width);
}
