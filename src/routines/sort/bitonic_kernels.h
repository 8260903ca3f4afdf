// A bitonic sort of rows that fit a TILE. Comparing positions after keys keeps it stable.
#include "routines/float_format.h"
#include "routines/gpu/block.h"
#include "routines/sort/job.h"
#include "routines/sort/key.h"

typedef sort_job Job;

/// What a slot of this block's tile stands for.
typedef struct {
  i64 row_start;
  int position;
  bool is_inside;
} origin;

FUNCTION origin origin_of(const Job job, int slot) {
  const i64 row = ((i64)BLOCK * TILE + slot) >> job.width_bits;
  const int position = slot & ((1 << job.width_bits) - 1);
  const origin found = {row * job.length, position, row < job.rows && position < job.length};
  return found;
}

KERNEL(sort_rows) {
  const Job job = JOB;
  SHARED Bits keys[TILE];
  SHARED u16 positions[TILE];
  IN_GLOBAL const Bits* const in = (IN_GLOBAL const Bits*)job.in;
  for (int slot = THREAD; slot < TILE; slot += THREADS) {
    const origin own = origin_of(job, slot);
    keys[slot] = own.is_inside ? sort_key(in[own.row_start + own.position], (Bits)job.flip, IS_FLOAT) : (Bits)~(Bits)0;
    positions[slot] = own.position;
  }
  BARRIER();

  for (int run = 1; run < 1 << job.width_bits; run *= 2) {
    for (int gap = run; gap > 0; gap /= 2) {
      UNROLLED for (int k = 0; k < TILE / 2; k += THREADS) {
        const int pair = k + THREAD, a = pair + (pair & -gap), b = gap == run ? a ^ (2 * run - 1) : a + gap;
        const Bits key_a = keys[a], key_b = keys[b];
        const u16 position_a = positions[a], position_b = positions[b];
        if (key_b < key_a || (key_b == key_a && position_b < position_a)) {
          keys[a] = key_b;
          keys[b] = key_a;
          positions[a] = position_b;
          positions[b] = position_a;
        }
      }
      BARRIER();
    }
  }

  for (int slot = THREAD; slot < TILE; slot += THREADS) {
    const origin own = origin_of(job, slot);
    if (!own.is_inside) continue;
    if (job.positions_out)
      ((IN_GLOBAL i64*)job.positions_out)[own.row_start + own.position] = positions[slot];
    else
      ((IN_GLOBAL Bits*)job.out)[own.row_start + own.position] = in[own.row_start + positions[slot]];
  }
}
