// Where the joint sums of several sets of terms lie; see joint_kernels.h. There are SETS sets, or 1 without such sums.
#include "routines/scatter/terms.h"
// This needs the elements.
#include "routines/scatter/exact_sum.h"

/// The sums that lie side by side.
CONSTANT(joint_width, SETS == 3 ? 4 : SETS);

/// The table fits a cache, so 32 bits number its limbs.
FUNCTION IN_GLOBAL u64* joint_limb(const Job job, u32 set, u32 cell, u32 shift, u32 limb) {
  const u32 row = cell >= shift ? cell - shift : cell - shift + (u32)job.slots;
  return job.joint_tallies + ((row * joint_width + set) * limb_count + limb);
}

/// Each block keeps its own list for each set.
FUNCTION i64 leftover_list(i64 set) { return set * BLOCK_COUNT + BLOCK; }

FUNCTION bool has_joint_sums(const Job job) { return SETS > 1 && job.survey->scale != 0; }

/// Whether they and the leftovers stand for the set whose turn it is, given the greatest scale of its cells.
FUNCTION bool joint_sums_hold(const Job job, u32 most) {
  return has_joint_sums(job) && most <= job.survey->scale && job.survey->has_overflowed[job.set] == 0 &&
         !is_disabled(&job);
}
