// Selects elements, or with POSITIONS their numbers. A warp takes a tile, and a lane one word of it.
#include "routines/gpu/block.h"
#include "routines/gpu/elements.h"
#include "routines/select/job.h"

typedef select_job Job;

typedef struct ALIGNED(16) {
  u32 of[4];
} packet;

/// The low bits of four bytes. The product moves them all into its top four bits.
FUNCTION u32 low_bits_of(u32 bytes) { return bytes * 0x10204080U >> 28; }

KERNEL(pack_tiles) {
  const Job job = JOB;
  SHARED u32 sums[sum_words];
  const i64 w = thread_number(), left = job.length - 32 * w;
  IN_GLOBAL const u8* const mask = (IN_GLOBAL const u8*)job.in + 32 * w;
  u32 word = 0;
  if (left >= 32 && is_aligned(mask, sizeof(packet))) {
    const packet halves[2] = {((IN_GLOBAL const packet*)mask)[0], ((IN_GLOBAL const packet*)mask)[1]};
    UNROLLED for (int k = 0; k < 8; ++k) word |= low_bits_of(halves[k / 4].of[k % 4]) << 4 * k;
  } else {
    for (int k = 0; k < lesser(left, 32); ++k) word |= (u32)mask[k] << k;
  }
  const u32 count = warp_running_sum(POPCOUNT(word), sums);
  if (w / 32 * mask_tile >= job.length) return;
  job.words[w] = word;
  if (lane() == 31) job.counts[w / 32] = count;
}

CONSTANT(in_flight, 8);  // loads

KERNEL(select_tiles) {
  const Job job = JOB;
  const i64 tile = thread_number() / 32, first = tile * mask_tile + lane();
  if (tile * mask_tile >= job.length) return;
  const u32 own = job.words[thread_number()];
  const i64 before = tile == 0 ? 0 : job.counts[tile - 1];
  if (before >= job.room) return;
  IN_GLOBAL Element* const out = (IN_GLOBAL Element*)job.out + before;
  const u32 room = (u32)lesser(job.room - before, mask_tile);
  u32 done = 0;
  for (int w = 0; w < 32; w += in_flight) {
    u32 words[in_flight];
    Element values[in_flight];
    UNROLLED for (int k = 0; k < in_flight; ++k) {
#if HAS_SHUFFLES
      words[k] = from_lane(own, w + k);
#else
      words[k] = job.words[32 * tile + w + k];
#endif
      const i64 position = first + 32 * (w + k);
      if (POSITIONS)
        values[k].part[0] = (Part)position;
      else if ((words[k] >> lane() & 1) != 0)
        values[k] = ((IN_GLOBAL const Element*)job.in)[position];
    }
    UNROLLED for (int k = 0; k < in_flight; ++k) {
      const u32 place = done + POPCOUNT(words[k] & lanes_before());
      if ((words[k] >> lane() & 1) != 0 && place < room) out[place] = values[k];
      done += POPCOUNT(words[k]);
    }
  }
}
