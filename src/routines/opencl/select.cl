// See `select_job`. Elements are `T`.

typedef struct { address values, out, words, counts; i64 length; } select_job;
#define KERNEL(name) LS_KERNEL(256) name(BUFFER(values), BUFFER(out), BUFFER(words), BUFFER(counts), const select_job job)

#ifdef PACKS
/// The `values` are the mask.
KERNEL(pack_words) {
  if (THREAD / 32 * 1024 >= job.length) return;
  u32 word = 0;
  for (int k = 0; k < min(job.length - 32 * THREAD, i64(32)); ++k) word |= u32(AT(u8, values)[32 * THREAD + k]) << k;
  AT(u32, words)[THREAD] = word;
}

KERNEL(count_tiles) {
  if (THREAD * 1024 >= job.length) return;
  u32 count = 0;
  for (int w = 0; w < 32; ++w) count += popcount(AT(u32, words)[32 * THREAD + w]);
  AT(i64, counts)[THREAD] = count;
}
#else
KERNEL(select_elements) {
  if (THREAD >= job.length) return;
  const u32 word = AT(u32, words)[THREAD / 32], bit = 1U << THREAD % 32;
  if ((word & bit) == 0) return;
  const i64 tile = THREAD / 1024;
  i64 place = (tile == 0 ? 0 : AT(i64, counts)[tile - 1]) + popcount(word & (bit - 1));
  for (i64 w = 32 * tile; w < THREAD / 32; ++w) place += popcount(AT(u32, words)[w]);
#ifdef POSITIONS
  AT(T, out)[place] = THREAD;
#else
  AT(T, out)[place] = AT(T, values)[THREAD];
#endif
}
#endif
