typedef struct {
  IN_GLOBAL const void* in;
  IN_GLOBAL const void* weights;
  IN_GLOBAL const i64* offsets;
  IN_GLOBAL void* out;
  i64 length, terms, count;  ///< of the input, the weights and the result
  i64 skips_zero_weights;
} correlate_job;

/// The terms whose tree is written out. The sums of such chunks are joined on a stack.
CONSTANT(chunk_terms, 8);
