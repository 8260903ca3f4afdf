/// One call may add several sets of terms, one after another.
CONSTANT(most_sets, 4);

/// What a GPU has found out about the sets; see joint_kernels.h.
typedef struct {
  u32 scale;                      ///< of the joint sums, or 0 if there are none
  u32 shifts[most_sets];          ///< from a term's cell in the first set to its usual cell in each set
  u32 greatest[most_sets];        ///< a bound on the scales of each set's terms
  u32 has_overflowed[most_sets];  ///< whether some of its leftovers found no room
} set_survey;

/// What is kept for a cell is kept in a slot. Where the cells far outnumber the terms, a hash table gives out the
/// slots, so that the cost follows the terms. A negative offset is skipped.
typedef struct {
  IN_GLOBAL void* cells;
  IN_GLOBAL const void* offsets;
  IN_GLOBAL const void* values;
  IN_GLOBAL const u8* enabled;  ///< may be null
  IN_GLOBAL void* keys;         ///< each slot's offset plus one; null if slots are cells
  IN_GLOBAL u32* scales;        ///< see exact_sum.h
  IN_GLOBAL u64* tallies;       ///< limbs of sums, or the number of an assignment's last term plus one
  IN_GLOBAL u32* bounds;        ///< see sum_kernels.h
  IN_GLOBAL u32* buckets;       ///< each one's count, and then how much of each is filled; see bucket_kernels.h
  IN_GLOBAL void* grouped_offsets;
  IN_GLOBAL void* grouped_values;
  IN_GLOBAL const void* set_offsets[most_sets];
  IN_GLOBAL const void* set_values[most_sets];
  IN_GLOBAL set_survey* survey;
  IN_GLOBAL u64* joint_tallies;
  IN_GLOBAL u32* leftover_counts;  ///< for each set and block; the leftovers themselves are the grouped terms
  i64 terms, slots;
  i64 value_step;  ///< 0 if one value serves all terms
  i64 limb_width;
  i64 hash_shift;     ///< 0 if slots are cells
  i64 bucket_shift;   ///< from an offset to its bucket
  i64 set;            ///< whose turn it is
  i64 leftover_room;  ///< for each set and block
} scatter_job;

FUNCTION bool is_disabled(const scatter_job* job) { return job->enabled && *job->enabled == 0; }

/// Fibonacci hashing.
FUNCTION i64 first_probe(const scatter_job* job, i64 offset) {
  return (i64)((u64)offset * 0x9E3779B97F4A7C15UL >> (int)job->hash_shift);
}
