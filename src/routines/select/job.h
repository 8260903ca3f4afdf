/// A mask is packed into words of 32 bits, and a tile of it into 32 words.
CONSTANT(mask_tile, 1024);

typedef struct {
  IN_GLOBAL const void* in;  ///< the mask to pack, or the values to select
  IN_GLOBAL void* out;
  IN_GLOBAL u32* words;
  IN_GLOBAL i64* counts;  ///< packing writes each tile's; selecting reads their running sums
  i64 length;
  i64 room;  ///< in the result
} select_job;
