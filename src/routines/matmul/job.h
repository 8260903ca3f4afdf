/// The strides count elements.
typedef struct {
  IN_GLOBAL const void* a;
  IN_GLOBAL const void* b;
  IN_GLOBAL void* c;
  i64 m, n, k;
  i64 a_stack, a_row, a_column;
  i64 b_stack, b_row, b_column;
  i64 tiles_down, tiles_across;
} matmul_job;
