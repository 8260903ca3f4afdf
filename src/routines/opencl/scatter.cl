// The scatters that are no sums of floats. METHOD says how threads keep out of each other's way.

#if METHOD == LAST_TERM
KERNEL(find_last_terms) {
  TAKE_TERM;
  atomic_max(AT(u32, scales) + SLOT_OF(offset), u32(THREAD + 1));
}

KERNEL(assign_last_terms) {
  if (THREAD < job.slots && AT(u32, scales)[THREAD] != 0)
    AT(T, cells)[CELL_OF(THREAD)] = AT(T, values)[AT(u32, scales)[THREAD] - 1];
}
#else

#if METHOD == WIDE_EXCHANGE
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
typedef u64 Word;
#define EXCHANGE atom_cmpxchg
#else
typedef u32 Word;
#define EXCHANGE atomic_cmpxchg
#endif

KERNEL(merge) {
  TAKE_TERM;
  global T* const cell = AT(T, cells) + offset;
  const T value = AT(T, values)[THREAD * job.value_step];
#if METHOD == SAME_VALUE
  *cell = value;
#elif METHOD == ADDITION
  atomic_add(cell, value);
#elif METHOD == WIDE_ADDITION
  add_wide(cell, value);
#elif METHOD == RUNS
  // The terms are sorted, and the first of each cell applies them all.
  if (THREAD > 0 && AT(Offset, offsets)[THREAD - 1] == offset) return;
  T merged = *cell;
  for (i64 term = THREAD; term < job.terms && AT(Offset, offsets)[term] == offset; ++term)
    merged = combine(merged, AT(T, values)[term * job.value_step]);
  *cell = merged;
#else
  // Replaces the word that holds the element, until no other thread has come between.
  const int within = (size_t)cell % sizeof(Word);
  volatile global Word* const word = (global Word*)((global char*)cell - within);
  for (Word seen = *word;;) {
    const Bits old = seen >> 8 * within, change = old ^ AS_BITS(combine(AS_PART(old), value));
    if (change == 0) return;
    const Word found = EXCHANGE(word, seen, seen ^ (Word)change << 8 * within);
    if (found == seen) return;
    seen = found;
  }
#endif
}
#endif
