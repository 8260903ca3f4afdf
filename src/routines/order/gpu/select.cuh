// Selection of elements `T`, or with `positions` of their numbers. A warp takes a tile, and a lane one word of it.

KERNEL pack_tiles(const select_job job) {
  const i64 w = thread_number(), left = job.length - 32 * w;
  if (w / 32 * select_job::tile >= job.length) return;
  const u8* const mask = job.mask + 32 * w;
  using piece = packet<u32, 4>;
  u32 word = 0;
  if (left >= 32 && piece::fits(mask)) {
    const piece halves[] = {reinterpret_cast<const piece*>(mask)[0], reinterpret_cast<const piece*>(mask)[1]};
#pragma unroll
    for (int k = 0; k < 8; ++k) word |= halves[k / 4].of[k % 4] * 0x10204080U >> 28 << 4 * k;  // each byte's low bit
  } else {
    for (int k = 0; k < lesser(left, 32); ++k) word |= u32{mask[k]} << k;
  }
  job.words[w] = word;
  int count = __popc(word);
  for (int distance = 16; distance > 0; distance /= 2) count += __shfl_xor_sync(all_lanes, count, distance);
  if (lane() == 0) job.counts[w / 32] = count;
}

template <class T>
__device__ void select(const select_job& job) {
  constexpr int abreast = 8;  // loads in flight
  const i64 t = thread_number() / 32, first = t * select_job::tile + lane();
  if (t * select_job::tile >= job.length) return;
  const u32 own = job.words[thread_number()];
  T* out = static_cast<T*>(job.out) + (t == 0 ? 0 : job.counts[t - 1]);
  for (int w = 0; w < 32; w += abreast) {
    u32 words[abreast];
    T values[abreast];
#pragma unroll
    for (int k = 0; k < abreast; ++k) {
      words[k] = from_lane(own, w + k);
      const i64 position = first + 32 * (w + k);
      if constexpr (positions)
        values[k] = static_cast<T>(position);
      else if ((words[k] >> lane() & 1) != 0)
        values[k] = static_cast<const T*>(job.values)[position];
    }
#pragma unroll
    for (int k = 0; k < abreast; ++k) {
      if ((words[k] >> lane() & 1) != 0) out[__popc(words[k] & lanes_before())] = values[k];
      out += __popc(words[k]);
    }
  }
}

KERNEL select_tiles(const select_job job) { select<T>(job); }
