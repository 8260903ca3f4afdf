// The fixed-order product of matrices of `Part`. A thread has a square of R by R results, and a group 16 by 16 of them.

typedef struct {
  address a, b, c;
  i64 m, n, k, a_stack, a_row, a_column, b_stack, b_row, b_column;
} product_job;

enum { side = 16 * R, depth = 16 };

LS_KERNEL(256) matmul(BUFFER(a), BUFFER(b), BUFFER(c), const product_job job) {
  local Part a_tile[depth][side + 1], b_tile[depth][side + 1];
  const i64 down = groups_of(side, job.m), across = groups_of(side, job.n), matrix = LS_BLOCK / across / down;
  const i64 row = LS_BLOCK / across % down * side, column = LS_BLOCK % across * side;
  const int y = LS_THREAD / 16, x = LS_THREAD % 16;
  global const Part* const a = AT(Part, a) + matrix * job.a_stack;
  global const Part* const b = AT(Part, b) + matrix * job.b_stack;

  Part totals[R][R] = {{0}};
  for (i64 first = 0; first < job.k; first += depth) {
    // Past the last k the products are -0, which changes no total.
    EACH(i, R) {
      a_tile[x][16 * i + y] = first + x < job.k ? a[min(row + 16 * i + y, job.m - 1) * job.a_row + (first + x) * job.a_column] : -(Part)0;
      b_tile[y][16 * i + x] = first + y < job.k ? b[(first + y) * job.b_row + min(column + 16 * i + x, job.n - 1) * job.b_column] : 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < depth; ++k)
      EACH(i, R) EACH(j, R) totals[i][j] = MULTIPLY_ADD(a_tile[k][16 * i + y], b_tile[k][16 * j + x], totals[i][j]);
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  EACH(i, R) EACH(j, R)
    if (row + 16 * i + y < job.m && column + 16 * j + x < job.n)
      AT(Part, c)[(matrix * job.m + row + 16 * i + y) * job.n + column + 16 * j + x] = totals[i][j];
}
