// What the scatters share. Offsets are of type `Offset`.

/// Calls `work(term, offset, value)` for each of this thread's terms, with several loads in flight.
template <class Value, class Work>
__device__ void for_each_term(const scatter_job& job, Work work) {
  constexpr int abreast = 4;
  if (job.is_off()) return;
  for (i64 first = i64{blockIdx.x} * abreast * threads + threadIdx.x; first < job.terms;
       first += abreast * thread_count()) {
    Offset offsets[abreast];
    Value values[abreast];
#pragma unroll
    for (int k = 0; k < abreast; ++k) {
      const i64 term = first + k * threads;
      offsets[k] = term < job.terms ? __ldcs(static_cast<const Offset*>(job.offsets) + term) : -1;
      if (term < job.terms) values[k] = static_cast<const Value*>(job.values)[term * job.value_step];
    }
#pragma unroll
    for (int k = 0; k < abreast; ++k)
      if (offsets[k] >= 0) work(first + k * threads, offsets[k], values[k]);
  }
}

/// Takes a slot if the offset has none yet.
__device__ i64 slot_of(const scatter_job& job, i64 offset) {
  if (job.keys == nullptr) return offset;
  const u64 key = offset + 1;
  for (i64 slot = job.first_probe(offset);; slot = (slot + 1) & (job.slots - 1)) {
    u64 found = job.keys[slot];
    if (found == 0) found = atomicCAS(job.keys + slot, 0, key);
    if (found == 0 || found == key) return slot;
  }
}

/// Sums of 64 bits. With `private_tallies`, a block first sums in its shared memory, since few places would have all
/// threads queue at them.
class tallies {
public:
  __device__ tallies(u64* totals, i64 count) : totals_(totals), count_(count) {
    if constexpr (private_tallies > 0) {
      for (int k = threadIdx.x; k < count_; k += threads) halves(0)[k] = halves(1)[k] = 0;
      __syncthreads();
    }
  }

  __device__ void add(i64 place, u64 amount) const {
    if constexpr (private_tallies > 0) {
      // Shared memory adds only 32 bits at a time.
      const auto low = static_cast<u32>(amount);
      const u32 high = static_cast<u32>(amount >> 32) + (atomicAdd(halves(0) + place, low) > ~low);
      if (high != 0) atomicAdd(halves(1) + place, high);
    } else {
      atomicAdd(totals_ + place, amount);
    }
  }

  __device__ ~tallies() {
    if constexpr (private_tallies > 0) {
      __syncthreads();
      for (int k = threadIdx.x; k < count_; k += threads)
        if (const u64 own = u64{halves(1)[k]} << 32 | halves(0)[k]; own != 0) atomicAdd(totals_ + k, own);
    }
  }

private:
  __device__ static u32* halves(int which) {
    __shared__ u32 both[2][private_tallies > 0 ? private_tallies : 1];
    return both[which];
  }

  u64* totals_;
  i64 count_;
};
