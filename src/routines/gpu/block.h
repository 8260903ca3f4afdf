// What threads do together. A block has THREADS threads, in warps of 32. Without HAS_SHUFFLES a warp is only a group of
// 32 threads, which share values through shared memory; so every thread of the block must call these functions.
#include "routines/integers.h"

CONSTANT(warps, THREADS / 32);

FUNCTION int lane(void) { return THREAD % 32; }
FUNCTION u32 lanes_before(void) { return (1U << lane()) - 1; }
FUNCTION i64 thread_number(void) { return (i64)BLOCK * THREADS + THREAD; }
FUNCTION i64 thread_count(void) { return (i64)BLOCK_COUNT * THREADS; }

FUNCTION bool is_aligned(IN_GLOBAL const void* address, int bytes) { return (u64)address % bytes == 0; }

/// The words of shared memory that the two sums below need.
CONSTANT(sum_words, warps + (HAS_SHUFFLES ? 0 : THREADS));

/// The sum of the values of this lane and of the warp's earlier lanes.
FUNCTION u32 warp_running_sum(u32 value, IN_SHARED u32* words) {
#if HAS_SHUFFLES
  for (int distance = 1; distance < 32; distance *= 2) {
    const u32 left = from_earlier_lane(value, distance);
    if (lane() >= distance) value += left;
  }
#else
  IN_SHARED u32* const own = words + warps + THREAD;
  *own = value;
  BARRIER();
  for (int distance = 1; distance <= lane(); ++distance) value += own[-distance];
#endif
  return value;
}

/// The sum of the values of the block's earlier threads.
FUNCTION u32 block_sum_before(u32 value, IN_SHARED u32* words) {
  u32 sum = warp_running_sum(value, words);
  if (lane() == 31) words[THREAD / 32] = sum;
  BARRIER();
  for (u32 warp = 0; warp < THREAD / 32; ++warp) sum += words[warp];
  BARRIER();
  return sum - value;
}

/// Raises `*bound` to the greatest of the threads' values.
FUNCTION void raise_bound(IN_GLOBAL u32* bound, u32 value) {
#if HAS_SHUFFLES
  for (int distance = 16; distance > 0; distance /= 2) value = max(value, from_partner_lane(value, distance));
  if (lane() != 0) return;
#endif
  if (*(volatile IN_GLOBAL u32*)bound < value) ATOMIC_MAX(bound, value);
}

/// Fills a slot that holds 0, and returns what it held. A filled slot never changes, so it needs no atomic.
FUNCTION u32 claim(IN_GLOBAL u32* slot, u32 entry) {
  const u32 found = *slot;
  return found != 0 ? found : ATOMIC_CAS(slot, 0, entry);
}

/// Adds to a number of 64 bits whose halves are apart, since the atomics of some memories have only 32.
#define ADD_IN_HALVES(low_half, high_half, amount)                           \
  do {                                                                       \
    const u32 low = (u32)(amount), carry = ATOMIC_ADD(low_half, low) > ~low; \
    const u32 high = (u32)((amount) >> 32) + carry;                          \
    if (high != 0) ATOMIC_ADD(high_half, high);                              \
  } while (false)

/// The total is right once all threads have added theirs.
FUNCTION void add_wide(IN_GLOBAL u64* total, u64 amount) {
#if HAS_WIDE_ATOMICS
  WIDE_ATOMIC_ADD(total, amount);
#else
  ADD_IN_HALVES((IN_GLOBAL u32*)total, (IN_GLOBAL u32*)total + 1, amount);
#endif
}
