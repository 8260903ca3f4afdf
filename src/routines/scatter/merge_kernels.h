// The scatters that need no exact sum. One macro BY_... says how threads keep out of each other's way.
#include "routines/scatter/terms.h"

#if defined(BY_LAST_TERM)
KERNEL(find_last_terms) {
  const Job job = JOB;
  FOR_EACH_TERM(job, some, k) {
    COUNTER_MAX((IN_GLOBAL Counter*)job.tallies + slot_of(job, some.offsets[k]), (Counter)term_number(&some, k) + 1);
  }
}

KERNEL(assign_last_terms) {
  const Job job = JOB;
  const i64 slot = thread_number();
  const Counter last = slot < job.slots ? ((IN_GLOBAL Counter*)job.tallies)[slot] : 0;
  if (last != 0) ((IN_GLOBAL Element*)job.cells)[cell_of(job, slot)] = ((IN_GLOBAL const Element*)job.values)[last - 1];
}

#elif defined(BY_TALLIES)
KERNEL(merge) {
  const Job job = JOB;
  SHARED u32 halves[tally_words];
  const tallies sums = open_tallies((IN_GLOBAL u64*)job.cells, job.slots, halves);
  FOR_EACH_TERM(job, some, k) {
    add_to_tally(sums, some.offsets[k], real_of(some.values[k]));
  }
  close_tallies(sums);
}

#else

#if defined(BY_STORE)
/// All terms have one value.
FUNCTION void merge_term(const Job job, i64 term, i64 offset, Element value) {
  ((IN_GLOBAL Element*)job.cells)[offset] = value;
}

#elif defined(BY_ATOMIC_ADD)
FUNCTION void merge_term(const Job job, i64 term, i64 offset, Element value) {
  ATOMIC_ADD((IN_GLOBAL Part*)job.cells + offset, real_of(value));
}

#elif defined(BY_SORTED_TERMS)
/// The first term of each cell applies them all.
FUNCTION void merge_term(const Job job, i64 term, i64 offset, Element value) {
  IN_GLOBAL const Offset* const offsets = (IN_GLOBAL const Offset*)job.offsets;
  if (term > 0 && offsets[term - 1] == offset) return;
  Element merged = ((IN_GLOBAL Element*)job.cells)[offset];
  for (; term < job.terms && offsets[term] == offset; ++term)
    merged = combine(merged, ((IN_GLOBAL const Element*)job.values)[term * job.value_step]);
  ((IN_GLOBAL Element*)job.cells)[offset] = merged;
}

#else

#if defined(BY_WIDE_EXCHANGE)
typedef u64 Word;
#define WORD_CAS WIDE_ATOMIC_CAS
#else
typedef u32 Word;
#define WORD_CAS ATOMIC_CAS
#endif

/// Replaces the word that holds the element, until no other thread has come between.
FUNCTION void merge_term(const Job job, i64 term, i64 offset, Element value) {
  IN_GLOBAL u8* const cell = (IN_GLOBAL u8*)job.cells + offset * sizeof(Element);
  const int within = sizeof(Element) < sizeof(Word) ? (u64)cell % sizeof(Word) : 0;
  IN_GLOBAL Word* const word = (IN_GLOBAL Word*)(cell - within);
  for (Word seen = *(volatile IN_GLOBAL Word*)word;;) {
    const Bits old_bits = (Bits)(seen >> 8 * within);
    const Element old = {{from_bits(old_bits)}};
    const Bits change = old_bits ^ bits_of(real_of(combine(old, value)));
    if (change == 0) return;
    const Word found = WORD_CAS(word, seen, seen ^ (Word)change << 8 * within);
    if (found == seen) return;
    seen = found;
  }
}
#endif

KERNEL(merge) {
  const Job job = JOB;
  FOR_EACH_TERM(job, some, k) {
    merge_term(job, term_number(&some, k), some.offsets[k], some.values[k]);
  }
}
#endif
