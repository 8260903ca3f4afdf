// Scatter-add of numbers that have `parts` parts of type `T`; see `exact_sum`. Each part has a place of its own.

using sum = exact_sum<T>;

struct number {
  T of[parts];
};

KERNEL measure(const scatter_job job) {
  for_each_term<number>(job, [&](i64, i64 offset, number value) {
    u32* const scales = job.scales + slot_of(job, offset) * parts;
    for (int part = 0; part < parts; ++part)
      if (const u32 scale = sum::scale_of(value.of[part]); scales[part] < scale) atomicMax(scales + part, scale);
  });
}

/// Calls `work(cell, scale, limbs)` for this thread's place, if it has a term.
template <class Work>
__device__ void at_own_place(const scatter_job& job, Work work) {
  const i64 place = thread_number();
  if (place >= job.slots * parts || job.scales[place] == sum::untouched) return;
  work(static_cast<T*>(job.cells)[job.cell_of(place / parts) * parts + place % parts], job.scales[place],
       reinterpret_cast<sum::limbs*>(job.tallies)[place]);
}

/// Makes each old value the first term.
KERNEL open(const scatter_job job) {
  at_own_place(job, [&](T old, u32& scale, sum::limbs& total) {
    scale = max(scale, sum::scale_of(old));
    total = sum::split(old, scale, job.limb_width);
  });
}

KERNEL deposit(const scatter_job job) {
  const tallies totals{job.tallies, job.slots * parts * sum::limb_count};
  for_each_term<number>(job, [&](i64, i64 offset, number value) {
    const i64 first = slot_of(job, offset) * parts;
    for (int part = 0; part < parts; ++part) {
      const sum::limbs term = sum::split(value.of[part], __ldg(job.scales + first + part), job.limb_width);
      for (int k = 0; k < sum::limb_count; ++k)
        if (term.of[k] != 0) totals.add((first + part) * sum::limb_count + k, term.of[k]);
    }
  });
}

KERNEL close(const scatter_job job) {
  at_own_place(job, [&](T& cell, u32 scale, sum::limbs total) { cell = sum::rounded(total, scale, job.limb_width); });
}
