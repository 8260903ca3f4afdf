// A radix sort, a byte in each pass. A thread holds ITEMS elements, and with POSITIONS each takes its `Position` along.
//
// One kernel counts the digits of all passes. In a pass, a block ranks one tile, and needs the count of each digit in
// the tiles before it. With LOOKS_BACK it publishes its own counts, and looks back over earlier tiles until it meets
// one that knows its running total. Tiles are taken in the order in which blocks start, so a block waits only for
// blocks that are running. Where no block may wait for another, `count_tiles` and a scan leave the running totals
// first.
//
// With SKIPS_LOW_BYTES, the passes begin at `first_pass`, and `order_ties` sorts the few neighbours that they leave
// tied.
#include "routines/float_format.h"
#include "routines/gpu/block.h"
#include "routines/sort/job.h"
#include "routines/sort/key.h"

typedef sort_job Job;

// THREADS equals `digits`, so each thread looks after one digit.
CONSTANT(passes, sizeof(Bits));
CONSTANT(tile_size, (THREADS * ITEMS));

FUNCTION Bits key_of(const Job job, Bits element) { return sort_key(element, (Bits)job.flip, IS_FLOAT); }
FUNCTION u32 digit_of(const Job job, Bits element) { return (u32)(key_of(job, element) >> 8 * (int)job.pass) & 255; }

CONSTANT(in_flight, 8);  // loads

/// Blocks are shared evenly among the rows.
KERNEL(count_digits) {
  const Job job = JOB;
  SHARED u32 counts[passes * digits], sums[sum_words];
  for (int k = THREAD; k < passes * digits; k += THREADS) counts[k] = 0;
  BARRIER();
  const i64 blocks = BLOCK_COUNT / job.rows, row = BLOCK / blocks, stride = blocks * THREADS * in_flight;
  IN_GLOBAL const Bits* const in = (IN_GLOBAL const Bits*)job.in + row * job.length;
  for (i64 first = BLOCK % blocks * THREADS * in_flight + THREAD; first < job.length; first += stride) {
    const int left = (int)lesser(job.length - first, in_flight * THREADS);
    Bits elements[in_flight];
    UNROLLED for (int k = 0; k < in_flight; ++k) elements[k] = k * THREADS < left ? in[first + k * THREADS] : 0;
    UNROLLED for (int k = 0; k < in_flight; ++k) {
      const Bits key = key_of(job, elements[k]);
      for (int pass = 0; pass < passes; ++pass)
        if (k * THREADS < left && (!SKIPS_LOW_BYTES || pass >= job.first_pass))
          ATOMIC_ADD(counts + pass * digits + (key >> 8 * pass & 255), 1);
    }
  }
  BARRIER();
  for (int pass = 0; pass < passes; ++pass)
    add_wide(job.starts + (row * passes + pass) * digits + THREAD,
             block_sum_before(counts[pass * digits + THREAD], sums));
}

typedef struct {
  u32 number;  ///< among those of all rows
  u32 row, index;
  i64 row_start, start;  ///< the second counts from the first
  int count;
} tile;

FUNCTION tile tile_numbered(const Job job, u32 number) {
  const u32 tiles_in_row = (u32)groups_of(tile_size, job.length), row = number / tiles_in_row,
            index = number - row * tiles_in_row;
  const i64 start = (i64)index * tile_size;
  const tile found = {number, row, index, row * job.length, start, (int)lesser(job.length - start, tile_size)};
  return found;
}

#if LOOKS_BACK
// The top byte of a tile's word for a digit says which pass wrote it, and whether the rest is the tile's own count or
// the place after its last element.
CONSTANT(state_shift, 56);

FUNCTION void publish(const Job job, const tile own, u64 value, bool is_total) {
  const u32 state = 2 * (u32)job.pass + 1 + is_total;
  ((volatile IN_GLOBAL u64*)job.progress)[(i64)own.number * digits + THREAD] = (u64)state << state_shift | value;
}

FUNCTION u64 look_back(const Job job, const tile own) {
  const u32 counted = 2 * (u32)job.pass + 1;
  u64 place = 0;
  for (const volatile IN_GLOBAL u64* earlier = job.progress + ((i64)own.number - 1) * digits + THREAD;;
       earlier -= digits) {
    u64 word = *earlier;
    while (word >> state_shift < counted) word = *earlier;
    place += word & (((u64)1 << state_shift) - 1);
    if (word >> state_shift != counted) return place;
  }
}
#else
KERNEL(count_tiles) {
  const Job job = JOB;
  SHARED u32 counts[digits];
  counts[THREAD] = 0;
  BARRIER();
  const tile own = tile_numbered(job, BLOCK);
  IN_GLOBAL const Bits* const in = (IN_GLOBAL const Bits*)job.in + own.row_start + own.start;
  for (int k = THREAD; k < own.count; k += THREADS) ATOMIC_ADD(counts + digit_of(job, in[k]), 1);
  BARRIER();
  job.progress[(i64)BLOCK * digits + THREAD] = counts[THREAD];
}
#endif

/// Where in its row the tile's first element with this thread's digit goes. The tile has `count` such elements.
FUNCTION u64 first_place(const Job job, const tile own, u32 count) {
  IN_GLOBAL const u64* const start = job.starts + ((i64)own.row * passes + job.pass) * digits + THREAD;
#if LOOKS_BACK
  const u64 place = own.index == 0 ? *start : look_back(job, own);
  publish(job, own, place + count, true);
  return place;
#else
  return *start + (own.index == 0 ? 0 : job.progress[((i64)own.number - 1) * digits + THREAD]);
#endif
}

/// Gives the lanes of a warp their ranks in the tile, in order. `next` has the warp's next rank for each digit. Without
/// shuffles, `masks` has a word for each digit too, which is zero before and after.
FUNCTION u32 take_rank(u32 digit, IN_SHARED u32* next, IN_SHARED u32* masks) {
#if HAS_SHUFFLES
  u32 peers = ~0U;  // the lanes with the same digit
  UNROLLED for (int bit = 0; bit < 8; ++bit) peers &= lanes_agreeing(digit, bit);
  const u32 leader = 31 - LEADING_ZEROS(peers), earlier = POPCOUNT(peers & lanes_before());
  u32 first = 0;
  if (lane() == leader) first = ATOMIC_ADD(next + digit, earlier + 1);
  return from_lane(first, leader) + earlier;
#else
  ATOMIC_ADD(masks + digit, 1U << lane());
  BARRIER();
  const u32 peers = masks[digit], rank = next[digit] + POPCOUNT(peers & lanes_before());
  BARRIER();
  if (lane() == 31 - LEADING_ZEROS(peers)) {
    next[digit] = rank + 1;
    masks[digit] = 0;
  }
  BARRIER();
  return rank;
#endif
}

/// Of this thread's digit. `counts` is (warps, digits).
FUNCTION u32 count_in_tile(IN_SHARED const u32* counts) {
  u32 total = 0;
  for (int warp = 0; warp < warps; ++warp) total += counts[warp * digits + THREAD];
  return total;
}

/// Turns each warp's count of this thread's digit into the warp's first rank for it.
FUNCTION void replace_counts_by_ranks(IN_SHARED u32* counts, u32 first_rank) {
  for (int warp = 0; warp < warps; ++warp) {
    const u32 count = counts[warp * digits + THREAD];
    counts[warp * digits + THREAD] = first_rank;
    first_rank += count;
  }
}

// A loop that holds barriers stays a loop, since some compilers take long over each barrier.
#if HAS_SHUFFLES
#define RANKING_LOOP UNROLLED
#else
#define RANKING_LOOP
#endif

RESIDENT_KERNEL(sort_pass, RESIDENT) {
  const Job job = JOB;
  SHARED u32 counts[warps * digits], masks[HAS_SHUFFLES ? 1 : warps * digits], sums[sum_words], taken;
  SHARED i64 shifts[digits];  // from a rank in the tile to a place in the result
  SHARED union {
    Bits elements[tile_size];
    Position positions[POSITIONS ? tile_size : 1];
  } sorted;
  if (THREAD == 0) taken = LOOKS_BACK ? ATOMIC_ADD(job.tiles_taken + job.pass, 1) : BLOCK;
  const int warp_start = THREAD / 32 * digits;
  for (int digit = lane(); digit < digits; digit += 32) {
    counts[warp_start + digit] = 0;
    if (!HAS_SHUFFLES) masks[warp_start + digit] = 0;
  }
  BARRIER();
  const tile own = tile_numbered(job, taken);
  const int first = THREAD / 32 * 32 * ITEMS + lane();

  // Padding has the highest key, so it sorts to the end of the last tile.
  IN_GLOBAL const Bits* const in = (IN_GLOBAL const Bits*)job.in + own.row_start + own.start + first;
  const Bits padding = (Bits)(IS_FLOAT ? ~(u64)0 : ~job.flip);
  Bits elements[ITEMS];
  UNROLLED for (int k = 0; k < ITEMS; ++k) elements[k] = first + 32 * k < own.count ? in[32 * k] : padding;
  UNROLLED for (int k = 0; k < ITEMS; ++k) ATOMIC_ADD(counts + warp_start + digit_of(job, elements[k]), 1);
  BARRIER();

  const u32 count = count_in_tile(counts);
#if LOOKS_BACK
  if (own.index > 0) publish(job, own, count, false);
#endif
  const u32 first_rank = block_sum_before(count, sums);
  replace_counts_by_ranks(counts, first_rank);
  BARRIER();

  u32 ranks[ITEMS];
  RANKING_LOOP for (int k = 0; k < ITEMS; ++k) {
    ranks[k] = take_rank(digit_of(job, elements[k]), counts + warp_start, masks + (HAS_SHUFFLES ? 0 : warp_start));
    sorted.elements[ranks[k]] = elements[k];
  }
  shifts[THREAD] = own.row_start + (i64)first_place(job, own, count) - first_rank;
  BARRIER();

  u8 sorted_digits[ITEMS];
  UNROLLED for (int k = 0; k < ITEMS; ++k) {
    const int rank = THREAD + k * THREADS;
    const Bits element = sorted.elements[rank];
    sorted_digits[k] = digit_of(job, element);
    if (rank < own.count && (!POSITIONS || job.out))
      ((IN_GLOBAL Bits*)job.out)[shifts[sorted_digits[k]] + rank] = element;
  }

#if POSITIONS
  IN_GLOBAL const Position* const positions_in =
      (IN_GLOBAL const Position*)job.positions_in + own.row_start + own.start + first;
  Position positions[ITEMS];
  UNROLLED for (int k = 0; k < ITEMS; ++k) positions[k] =
      job.pass == job.first_pass || first + 32 * k >= own.count ? own.start + first + 32 * k : positions_in[32 * k];
  BARRIER();
  UNROLLED for (int k = 0; k < ITEMS; ++k) sorted.positions[ranks[k]] = positions[k];
  BARRIER();
  UNROLLED for (int k = 0; k < ITEMS; ++k) {
    const int rank = THREAD + k * THREADS;
    if (rank >= own.count) break;
    const i64 to = shifts[sorted_digits[k]] + rank;
    if (job.pass == passes - 1 && !SKIPS_LOW_BYTES)
      ((IN_GLOBAL i64*)job.positions_out)[to] = sorted.positions[rank];
    else
      ((IN_GLOBAL Position*)job.positions_out)[to] = sorted.positions[rank];
  }
#endif
}

#if SKIPS_LOW_BYTES
/// Each element counts those among its ties that belong on its other side.
KERNEL(order_ties) {
  const Job job = JOB;
  const i64 own = thread_number();
  if (own >= job.rows * job.length) return;
  IN_GLOBAL const Bits* const in = (IN_GLOBAL const Bits*)job.in;
  const i64 first = job.rows == 1 ? 0 : own - own % job.length;
  const int low_bits = 8 * (int)job.first_pass;
  const Bits key = key_of(job, in[own]);
  i64 place = own;
  for (i64 k = own - 1; k >= first && (key_of(job, in[k]) ^ key) >> low_bits == 0; --k)
    place -= key_of(job, in[k]) > key;
  for (i64 k = own + 1; k < first + job.length && (key_of(job, in[k]) ^ key) >> low_bits == 0; ++k)
    place += key_of(job, in[k]) < key;
  ((IN_GLOBAL i64*)job.positions_out)[place] = ((IN_GLOBAL const Position*)job.positions_in)[own];
}
#endif
