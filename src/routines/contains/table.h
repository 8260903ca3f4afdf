// The hash table of a set of `Element`s. Which slot a member gets depends on the threads' timing, but no answer does.
//
// It needs the `claim` of gpu/block.h, or the host's.

/// The zeros are equal, so they hash alike.
FUNCTION u64 mixed_with(u64 hash, Part part) {
  const u64 once = (hash ^ (part == 0 ? 0 : (u64)bits_of(part))) * 0x9E3779B97F4A7C15UL;
  return (once ^ once >> 32) * 0xD6E8FEB86659FD93UL;
}

FUNCTION u64 hash_of(Element x) {
  const u64 hash = mixed_with(0, real_of(x));
  return part_count == 1 ? hash : mixed_with(hash, imaginary_of(x));
}

FUNCTION bool are_equal(Element a, Element b) { return real_of(a) == real_of(b) && imaginary_of(a) == imaginary_of(b); }

FUNCTION i64 first_slot(const contains_job* job, u64 hash) { return (i64)(hash >> (63 - (int)job->position_bits)); }
FUNCTION i64 next_slot(const contains_job* job, i64 slot) { return (slot + 1) & (((i64)2 << job->position_bits) - 1); }

/// The hash's bits in an entry, which spare most comparisons a read of the member.
FUNCTION u32 tag_of(const contains_job* job, u64 hash) { return (u32)(hash >> 16) << (int)job->position_bits; }

/// The member in a slot that is not empty. Null if its tag shows that it has another hash.
FUNCTION IN_GLOBAL const Element* member_in(const contains_job* job, u32 entry, u64 hash) {
  const u32 position = (entry ^ tag_of(job, hash)) - 1;
  // NOLINTNEXTLINE(modernize-use-nullptr): OpenCL C has none
  return position < job->set_size ? (IN_GLOBAL const Element*)job->set + position : 0;
}

FUNCTION bool holds(const contains_job* job, u32 entry, u64 hash, Element x) {
  IN_GLOBAL const Element* const member = member_in(job, entry, hash);
  return member && are_equal(*member, x);
}

FUNCTION void insert(const contains_job* job, i64 position) {
  const Element x = ((IN_GLOBAL const Element*)job->set)[position];
  if (!are_equal(x, x)) return;  // each NaN would take a further slot in one long run
  const u64 hash = hash_of(x);
  for (i64 slot = first_slot(job, hash);; slot = next_slot(job, slot)) {
    const u32 found = claim(job->slots + slot, tag_of(job, hash) | (u32)(position + 1));
    if (found == 0 || holds(job, found, hash, x)) return;
  }
}

FUNCTION void look_up(const contains_job* job, i64 position) {
  const Element x = ((IN_GLOBAL const Element*)job->values)[position];
  const u64 hash = hash_of(x);
  i64 slot = first_slot(job, hash);
  while (job->slots[slot] != 0 && !holds(job, job->slots[slot], hash, x)) slot = next_slot(job, slot);
  job->out[position] = job->slots[slot] != 0;
}
