/// A search for values in a set, through a hash table with linear probing.
typedef struct {
  IN_GLOBAL const void* set;
  IN_GLOBAL const void* values;
  IN_GLOBAL u8* out;
  IN_GLOBAL u32* slots;  ///< 0 if empty; else a member's position plus one, and above that some bits of its hash
  i64 set_size, count;
  i64 position_bits;  ///< there are 2 << position_bits slots, so at least half stay empty
} contains_job;
