// See `scatter_job`. A thread takes one term. Keys and numbers of terms have 32 bits here.

typedef struct {
  address cells, offsets, values, enabled, keys, scales, tallies;
  i64 terms, slots, value_step, limb_width, hash_shift;
} scatter_job;
#define KERNEL(name)                                                                                                 \
  LS_KERNEL(256) name(BUFFER(cells), BUFFER(offsets), BUFFER(values), BUFFER(enabled), BUFFER(keys), BUFFER(scales), \
                      BUFFER(tallies), const scatter_job job)

/// Declares the thread's `offset`, or leaves if it has no term.
#define TAKE_TERM                                                                    \
  if (THREAD >= job.terms || (job.enabled != 0 && *AT(u8, enabled) == 0)) return; \
  const i64 offset = AT(Offset, offsets)[THREAD];                                    \
  if (offset < 0) return

/// Takes a slot if the offset has none yet.
LS_INLINE i64 slot_in(volatile global u32* keys, i64 slots, int hash_shift, i64 offset) {
  if (hash_shift == 0) return offset;
  const u32 key = u32(offset + 1);
  for (i64 slot = u64(offset) * 0x9E3779B97F4A7C15UL >> hash_shift;; slot = (slot + 1) & (slots - 1)) {
    u32 found = keys[slot];
    if (found == 0) found = atomic_cmpxchg(keys + slot, 0, key);
    if (found == 0 || found == key) return slot;
  }
}
#define SLOT_OF(offset) slot_in(AT(u32, keys), job.slots, job.hash_shift, offset)
#define CELL_OF(slot) (job.hash_shift != 0 ? i64(AT(u32, keys)[slot]) - 1 : (slot))
