// The other scatters of elements `T` by `Rule`.

/// Replaces the word that holds the element, until no other thread has come between.
template <class Word, class T>
__device__ void merge_by_exchange(T* cell, T value) {
  const u64 address = reinterpret_cast<u64>(cell), shift = address % sizeof(Word) * 8;
  Word* const word = reinterpret_cast<Word*>(address - address % sizeof(Word));
  for (Word seen = *static_cast<volatile Word*>(word);;) {
    const Word own = seen >> shift;
    Word changed = own;
    T old;
    memcpy(&old, &own, sizeof old);
    const T merged = Rule::of(old, value);
    memcpy(&changed, &merged, sizeof merged);
    if (changed == own) return;
    const Word found = atomicCAS(word, seen, seen ^ (changed ^ own) << shift);
    if (found == seen) return;
    seen = found;
  }
}

template <class T>
__device__ void merge_terms(const scatter_job& job) {
  T* const cells = static_cast<T*>(job.cells);
  if constexpr (same<Rule, assign_rule>) {  // of a single value
    for_each_term<T>(job, [&](i64, i64 offset, T value) { cells[offset] = value; });
  } else if constexpr (same<Rule, add_rule> && same<T, u64>) {
    const tallies totals{cells, job.slots};
    for_each_term<T>(job, [&](i64, i64 offset, T value) { totals.add(offset, value); });
  } else if constexpr (same<Rule, add_rule> && (same<T, u32> || floating<T>)) {  // floats only in fast mode
    for_each_term<T>(job, [&](i64, i64 offset, T value) { atomicAdd(cells + offset, value); });
  } else if constexpr (is_exact<Rule, T>) {
    for_each_term<T>(job, [&](i64, i64 offset, T value) {
      if constexpr (sizeof(T) == 8)
        merge_by_exchange<u64>(cells + offset, value);
      else
        merge_by_exchange<u32>(cells + offset, value);
    });
  } else {  // the terms are sorted, and the first of each cell applies them all
    const auto* const offsets = static_cast<const Offset*>(job.offsets);
    for_each_term<T>(job, [&](i64 term, i64 offset, T) {
      if (term > 0 && offsets[term - 1] == offset) return;
      T merged = cells[offset];
      for (; term < job.terms && offsets[term] == offset; ++term)
        merged = Rule::of(merged, static_cast<const T*>(job.values)[term * job.value_step]);
      cells[offset] = merged;
    });
  }
}

KERNEL merge(const scatter_job job) { merge_terms<T>(job); }

KERNEL find_last_terms(const scatter_job job) {
  for_each_term<T>(job, [&](i64 term, i64 offset, T) { atomicMax(job.tallies + slot_of(job, offset), u64(term + 1)); });
}

KERNEL assign_last_terms(const scatter_job job) {
  if (const i64 slot = thread_number(); slot < job.slots && job.tallies[slot] != 0)
    static_cast<T*>(job.cells)[job.cell_of(slot)] = static_cast<const T*>(job.values)[job.tallies[slot] - 1];
}
