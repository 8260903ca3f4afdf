// Bins between real edges `T`. A block counts in shared memory, which has room for `most_bins`.

KERNEL find_bins(const search_job job) {
  const bin_finder<T> bins{static_cast<const T*>(job.table), static_cast<int>(job.table_size - 1)};
  for (i64 k = thread_number(); k < job.count; k += thread_count())
    static_cast<i32*>(job.out)[k] = bins.bin_of(static_cast<const T*>(job.values)[k]);
}

KERNEL count_bins(const search_job job) {
  constexpr int width = 16 / sizeof(T), abreast = 2;
  using piece = packet<T, width>;
  __shared__ T edges[most_bins + 1];
  __shared__ u32 counts[most_bins + 1];
  for (int k = threadIdx.x; k < job.table_size; k += threads) {
    edges[k] = static_cast<const T*>(job.table)[k];
    counts[k] = 0;
  }
  __syncthreads();
  const bin_finder<T> bins{edges, static_cast<int>(job.table_size - 1)};
  const auto count = [&](T value) {
    if (const int bin = bins.bin_of(value); bin >= 0) atomicAdd(counts + bin, 1);
  };

  const T* const values = static_cast<const T*>(job.values);
  const i64 pieces = piece::fits(values) ? job.count / (width * abreast) : 0;
  for (i64 k = thread_number(); k < pieces; k += thread_count()) {
    piece loaded[abreast];
#pragma unroll
    for (int j = 0; j < abreast; ++j) loaded[j] = reinterpret_cast<const piece*>(values)[j * pieces + k];
#pragma unroll
    for (int j = 0; j < abreast * width; ++j) count(loaded[j / width].of[j % width]);
  }
  for (i64 k = pieces * width * abreast + thread_number(); k < job.count; k += thread_count()) count(values[k]);

  __syncthreads();
  for (int k = threadIdx.x; k < job.table_size - 1; k += threads)
    if (counts[k] != 0) atomicAdd(static_cast<u64*>(job.out) + k, u64{counts[k]});
}
