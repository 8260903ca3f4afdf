// A bitonic sort of rows that fit a tile. `T` says how `Bits` are ordered. Each row is padded to 2^`pass` places, and
// comparing places after keys keeps it stable.

/// Calls `work(k, start, place, is_inside)` for this thread's share of the tile, where the row begins at `start`.
template <class Work>
__device__ void for_each_place(const sort_job& job, Work work) {
  for (int k = threadIdx.x; k < tile; k += threads) {
    const i64 row = (i64{blockIdx.x} * tile + k) >> job.pass;
    const int place = k & ((1 << job.pass) - 1);
    work(k, row * job.length, place, row < job.rows && place < job.length);
  }
}

KERNEL sort_rows(const sort_job job) {
  __shared__ Bits keys[tile];
  __shared__ u16 places[tile];
  const int width = 1 << job.pass;
  const Bits* const in = static_cast<const Bits*>(job.in);
  for_each_place(job, [&](int k, i64 start, int place, bool is_inside) {
    keys[k] = is_inside ? sort_key<T>(in[start + place], static_cast<Bits>(job.flip)) : static_cast<Bits>(~Bits{0});
    places[k] = place;
  });
  __syncthreads();

  for (int run = 1; run < width; run *= 2) {
    for (int half = run; half > 0; half /= 2) {
#pragma unroll
      for (int pair = threadIdx.x; pair < tile / 2; pair += threads) {
        const int a = pair + (pair & -half), b = half == run ? a ^ (2 * run - 1) : a + half;
        const Bits key_a = keys[a], key_b = keys[b];
        const u16 place_a = places[a], place_b = places[b];
        if (key_b < key_a || (key_b == key_a && place_b < place_a)) {
          keys[a] = key_b;
          keys[b] = key_a;
          places[a] = place_b;
          places[b] = place_a;
        }
      }
      __syncthreads();
    }
  }

  for_each_place(job, [&](int k, i64 start, int place, bool is_inside) {
    if (!is_inside) return;
    if (job.places_out != nullptr)
      static_cast<i64*>(job.places_out)[start + place] = places[k];
    else
      static_cast<Bits*>(job.out)[start + place] = in[start + places[k]];
  });
}
