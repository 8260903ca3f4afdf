/// A sort of each row of a dense (rows, length), or one pass of that: by one byte of the keys, from the lowest.
typedef struct {
  IN_GLOBAL const void* in;
  IN_GLOBAL void* out;                 ///< null if only positions are wanted
  IN_GLOBAL const void* positions_in;  ///< null in the first pass
  IN_GLOBAL void* positions_out;       ///< null if only elements are wanted
  IN_GLOBAL u64* starts;               ///< (rows, passes, digits): where each digit begins
  IN_GLOBAL u64* progress;             ///< (tiles, digits): see radix_kernels.h
  IN_GLOBAL u32* tiles_taken;          ///< in each pass
  i64 rows, length;
  u64 flip;  ///< see `sort_key`
  i64 pass, first_pass;
  i64 width_bits;  ///< a short row is padded to this power of two
} sort_job;

CONSTANT(digits, 256);
