// What the scatters share. Offsets are of type `Offset`. A `Counter` holds any term's number or any offset, plus one.
#include "routines/gpu/block.h"
#include "routines/gpu/elements.h"
#include "routines/scatter/job.h"

typedef scatter_job Job;

#if HAS_WIDE_COUNTERS
typedef u64 Counter;
#define COUNTER_MAX WIDE_ATOMIC_MAX
#define COUNTER_CAS WIDE_ATOMIC_CAS
#else
typedef u32 Counter;
#define COUNTER_MAX ATOMIC_MAX
#define COUNTER_CAS ATOMIC_CAS
#endif

CONSTANT(in_flight, 4);  // loads

/// A thread's next few terms. Each is also that of its neighbours, in groups of `sharers` threads.
typedef struct {
  i64 first;
  int sharers;
  Offset offsets[in_flight];
  Element values[in_flight];
} batch;

FUNCTION i64 term_number(const batch* some, int k) { return some->first + k * (THREADS / some->sharers); }

FUNCTION void load_term(const Job job, batch* some, int k) {
  some->offsets[k] = READ_ONCE((IN_GLOBAL const Offset*)job.offsets + term_number(some, k));
  some->values[k] = ((IN_GLOBAL const Element*)job.values)[term_number(some, k) * job.value_step];
}

/// Returns false if the batch lies past the last term.
FUNCTION bool load_batch(const Job job, batch* some) {
  if (some->first >= job.terms) return false;
  // Only the last batch tests each term.
  if (term_number(some, in_flight - 1) < job.terms) {
    UNROLLED for (int k = 0; k < in_flight; ++k) load_term(job, some, k);
    return true;
  }
  UNROLLED for (int k = 0; k < in_flight; ++k) {
    some->offsets[k] = -1;
    if (term_number(some, k) < job.terms) load_term(job, some, k);
  }
  return true;
}

FUNCTION i64 first_term(const Job job, int sharers) {
  return is_disabled(&job) ? job.terms : (i64)BLOCK * in_flight * (THREADS / sharers) + THREAD / sharers;
}

/// Runs the statement that follows for each of this thread's terms, which is then number `k` of the batch `some`.
// clang-format off
#define FOR_EACH_SHARED_TERM(job, sharers, some, k)                              \
  for (batch some = {first_term(job, sharers), sharers}; load_batch(job, &some); \
       some.first += in_flight * thread_count() / (sharers))                     \
    UNROLLED for (int k = 0; k < in_flight; ++k)                                 \
      if (some.offsets[k] >= 0)
// clang-format on
#define FOR_EACH_TERM(job, some, k) FOR_EACH_SHARED_TERM(job, 1, some, k)

/// Takes a slot if the offset has none yet.
FUNCTION i64 slot_of(const Job job, i64 offset) {
  if (job.hash_shift == 0) return offset;
  IN_GLOBAL Counter* const keys = (IN_GLOBAL Counter*)job.keys;
  const Counter key = (Counter)offset + 1;
  for (i64 slot = first_probe(&job, offset);; slot = (slot + 1) & (job.slots - 1)) {
    Counter found = keys[slot];
    if (found == 0) found = COUNTER_CAS(keys + slot, 0, key);
    if (found == 0 || found == key) return slot;
  }
}

FUNCTION i64 cell_of(const Job job, i64 slot) {
  return job.hash_shift == 0 ? slot : (i64)((IN_GLOBAL Counter*)job.keys)[slot] - 1;
}

/// Sums of 64 bits. If they are few, all threads would queue at them. So with SHARED_TALLIES above 0, a block first
/// sums that many in `tally_words` of its shared memory: the low halves, and then the high ones.
typedef struct {
  IN_GLOBAL u64* totals;
  i64 count;
  IN_SHARED u32* halves;
} tallies;

CONSTANT(tally_words, SHARED_TALLIES > 0 ? 2 * SHARED_TALLIES : 1);

FUNCTION tallies open_tallies(IN_GLOBAL u64* totals, i64 count, IN_SHARED u32* halves) {
#if SHARED_TALLIES > 0
  for (int k = THREAD; k < count; k += THREADS) halves[k] = halves[SHARED_TALLIES + k] = 0;
  BARRIER();
#endif
  const tallies opened = {totals, count, halves};
  return opened;
}

FUNCTION void add_to_tally(const tallies sums, i64 place, u64 amount) {
#if SHARED_TALLIES > 0
  ADD_IN_HALVES(sums.halves + place, sums.halves + SHARED_TALLIES + place, amount);
#else
  add_wide(sums.totals + place, amount);
#endif
}

FUNCTION void close_tallies(const tallies sums) {
#if SHARED_TALLIES > 0
  BARRIER();
  for (int k = THREAD; k < sums.count; k += THREADS) {
    const u64 own = (u64)sums.halves[SHARED_TALLIES + k] << 32 | sums.halves[k];
    if (own != 0) add_wide(sums.totals + k, own);
  }
#endif
}
