// Adds several sets of real terms to the same cells, where a term's cells usually lie a fixed distance apart from one
// set to the next, as the corners around a particle do. Each set has sums of its own, shifted by that distance, so that
// the atomics of all corners fall into one sector of the cache.
//
// Each set is still rounded by itself, at scales that depend on the set before it. So a survey guesses a bound on all
// scales, and the joint sums take only the terms that lose nothing at that bound. The others are left over for their
// set's turn in sum_kernels.h. If the guess proves too low, that turn takes all of the set's terms, as it would alone.
#include "routines/scatter/sum_kernels.h"

/// The job with this set's terms.
FUNCTION Job for_set(Job job, int set) {
  UNROLLED for (int k = 0; k < SETS; ++k) {
    if (k != set) continue;
    job.offsets = job.set_offsets[k];
    job.values = job.set_values[k];
  }
  job.enabled = 0;  // a disabled set never looks at its sums
  job.value_step = 1;
  if (set >= SETS) job.terms = 0;
  return job;
}

CONSTANT(voters, 32);

/// One block takes a sample of the terms, once the cells have been opened for the first set.
KERNEL(survey_sets) {
  const Job job = JOB;
  SHARED u32 shifts[SETS][THREADS], is_regular[SETS], most, leftovers;
  if (THREAD < SETS) is_regular[THREAD] = 0;
  if (THREAD == 0) most = leftovers = 0;
  BARRIER();
  const i64 term = THREAD * (job.terms / THREADS);
  const u64 first = ((IN_GLOBAL const Offset*)job.set_offsets[0])[term];
  Part values[SETS];
  UNROLLED for (int set = 0; set < SETS; ++set) {
    shifts[set][THREAD] = (((IN_GLOBAL const Offset*)job.set_offsets[set])[term] - first + job.slots) % job.slots;
    values[set] = ((IN_GLOBAL const Part*)job.set_values[set])[term];
  }
  UNROLLED for (int set = 0; set < SETS; ++set) ATOMIC_MAX(&most, scale_of(values[set]));
  BARRIER();

  // The sums of the earlier sets may exceed a term by HEADROOM bits.
  const u32 scale = max(most + HEADROOM, job.bounds[greatest] + 1);
  UNROLLED for (int set = 0; set < SETS; ++set) {
    int votes = 0;
    for (int k = 0; k < voters; ++k) votes += shifts[set][k * (THREADS / voters)] == shifts[set][THREAD];
    if (2 * votes > voters) {
      job.survey->shifts[set] = shifts[set][THREAD];
      is_regular[set] = 1;
    }
    limbs unused;
    if (!split_exactly(values[set], scale, (int)job.limb_width, &unused)) ATOMIC_ADD(&leftovers, 1);
  }
  BARRIER();
  bool pays = 100 * leftovers <= MOST_LEFTOVER_PERCENT * SETS * THREADS;
  for (int set = 0; set < SETS; ++set) pays = pays && is_regular[set] != 0;
  if (THREAD == 0 && pays) job.survey->scale = scale;
}

CONSTANT(joint_sharers, (joint_width * limb_count));

/// Neighbouring threads share a term's number, and add one limb of one set each.
RESIDENT_KERNEL(deposit_jointly, 8) {
  const Job all = JOB;
  SHARED u32 counts[joint_width], greatest_scales[joint_width];
  if (THREAD < joint_width) counts[THREAD] = greatest_scales[THREAD] = 0;
  BARRIER();
  const int set = THREAD % joint_sharers / limb_count, limb = THREAD % limb_count, width = (int)all.limb_width;
  const u32 scale = all.survey->scale, shift = all.survey->shifts[set];
  const Job job = for_set(all, scale != 0 ? set : SETS);
  const i64 first_leftover = leftover_list(set) * job.leftover_room;
  Bits largest = 0;
  FOR_EACH_SHARED_TERM(job, joint_sharers, some, k) {
    if (some.offsets[k] >= (Offset)job.slots) continue;  // the set is disabled
    const Part value = real_of(some.values[k]);
    largest = max(largest, bits_of(value) & ~sign_bit());
    limbs term;
    if (split_exactly(value, scale, width, &term)) {
      add_wide(joint_limb(job, set, (u32)some.offsets[k], shift, limb),
               limb == 0 ? term.of[0] : term.of[limb_count - 1]);
    } else if (limb == 0) {
      const u32 rank = ATOMIC_ADD(counts + set, 1);
      if (rank >= (u32)job.leftover_room) continue;
      ((IN_GLOBAL Offset*)job.grouped_offsets)[first_leftover + rank] = some.offsets[k];
      ((IN_GLOBAL Part*)job.grouped_values)[first_leftover + rank] = value;
    }
  }
  ATOMIC_MAX(greatest_scales + set, largest < infinity_bits() ? scale_of(from_bits(largest)) : (u32)not_a_number);
  BARRIER();
  if (THREAD >= SETS) return;
  job.leftover_counts[leftover_list(THREAD)] = counts[THREAD];
  if (counts[THREAD] > job.leftover_room) job.survey->has_overflowed[THREAD] = 1;
  ATOMIC_MAX(job.survey->greatest + THREAD, greatest_scales[THREAD]);
}
