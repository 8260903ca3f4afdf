// Scatter-add where terms outnumber the cells, which are too many for a GPU's nearest cache. To look up a cell's scale
// then costs as much as to add to it, and bounds on all scales spare most terms that.

/// The places of `job.bounds`. The least scale is kept inverted, so that both rise from 0.
enum { least_inverted, most_of_all };

__device__ void raise_bound(u32* bound, u32 own) {
  for (int distance = 16; distance > 0; distance /= 2) own = max(own, __shfl_xor_sync(all_lanes, own, distance));
  if (lane() == 0 && *static_cast<volatile u32*>(bound) < own) atomicMax(bound, own);
}

/// A place has the usual limbs, and then one for terms that are multiples of the greatest scale's unit.
constexpr bool has_coarse_limb = sum::limb_count == 1;
constexpr int limbs_of_place = sum::limb_count + has_coarse_limb;

KERNEL survey(const scatter_job job) {
  const i64 place = min(thread_number(), job.slots * parts - 1);
  const u32 scale = sum::scale_of(static_cast<const T*>(job.cells)[place]);
  if (place == thread_number()) {
    job.scales[place] = scale;
    for (int k = 0; k < limbs_of_place; ++k) job.tallies[k * job.slots * parts + place] = 0;
  }
  raise_bound(job.bounds + least_inverted, ~scale);
  raise_bound(job.bounds + most_of_all, scale);
}

KERNEL measure_densely(const scatter_job job) {
  const u32 least = ~job.bounds[least_inverted];
  u32 most = 0;
  for_each_term<number>(job, [&](i64, i64 offset, number value) {
    u32* const scales = job.scales + offset * parts;
    for (int part = 0; part < parts; ++part) {
      const u32 scale = sum::scale_of(value.of[part]);
      most = max(most, scale);
      if (scale > least && scales[part] < scale) atomicMax(scales + part, scale);
    }
  });
  raise_bound(job.bounds + most_of_all, most);
}

KERNEL deposit_densely(const scatter_job job) {
  const u32 most = job.bounds[most_of_all];
  const i64 places = job.slots * parts;
  for_each_term<number>(job, [&](i64, i64 offset, number value) {
    for (int part = 0; part < parts; ++part) {
      const i64 place = offset * parts + part;
      const bool whole = has_coarse_limb && sum::is_multiple(value.of[part], most, job.limb_width);
      const sum::limbs term = sum::split(value.of[part], whole ? most : __ldg(job.scales + place), job.limb_width);
      for (int k = 0; k < sum::limb_count; ++k)
        if (term.of[k] != 0) atomicAdd(job.tallies + (k + whole) * places + place, term.of[k]);
    }
  });
}

KERNEL close_densely(const scatter_job job) {
  const i64 place = thread_number(), places = job.slots * parts;
  if (place >= places) return;
  T& cell = static_cast<T*>(job.cells)[place];
  const u32 scale = job.scales[place], finer = job.bounds[most_of_all] - scale;
  sum::limbs total = sum::split(cell, scale, job.limb_width);
  for (int k = 0; k < sum::limb_count; ++k) total.of[k] += job.tallies[k * places + place];
  if (has_coarse_limb && finer < 64) total.of[0] += job.tallies[places + place] << finer;
  if (cell == cell) cell = sum::rounded(total, scale, job.limb_width);
}
