// The fixed-order product of matrices of `Part`. A thread has a SQUARE of results, and a block 16 by 16 such squares.
// Tiles of DEPTH values of k lie in shared memory, the next one loading while this one is used. A_ALONG_K and B_ALONG_K
// tell whether an operand's neighbours in memory differ in k.
#include "routines/integers.h"
#include "routines/matmul/job.h"

typedef matmul_job Job;

CONSTANT(side, 16 * SQUARE);
CONSTANT(loads, (side * DEPTH / THREADS));  // of each thread, for one tile
CONSTANT(pitch, side + 16 / sizeof(Part));  // of a tile's rows, padded against bank conflicts
CONSTANT(width, SQUARE < 16 / sizeof(Part) ? SQUARE : 16 / sizeof(Part));

/// Neighbours that a thread reads at once.
typedef struct ALIGNED(sizeof(Part) * width) {
  Part of[width];
} packet;

FUNCTION Part multiply_add(Part a, Part b, Part c) {
#if IS_FLOAT
  return FMA(a, b, c);
#else
  return a * b + c;
#endif
}

/// Brings the tiles of one operand to shared memory. Past the operand's last row or column, it repeats that one.
typedef struct {
  IN_GLOBAL const Part* from[loads];
  Part loaded[loads];
  i64 stride;  ///< from one tile to the next
} loader;

/// The two coordinates in a tile of this thread's load `i`.
FUNCTION int side_index(int i, bool along_k) {
  return along_k ? THREAD / DEPTH + i * (THREADS / DEPTH) : THREAD % side;
}
FUNCTION int depth_index(int i, bool along_k) {
  return along_k ? THREAD % DEPTH : THREAD / side + i * (THREADS / side);
}

FUNCTION void start_loader(loader* own, bool along_k, IN_GLOBAL const Part* matrix, i64 first, i64 extent, i64 stride,
                           i64 k_stride) {
  own->stride = DEPTH * k_stride;
  UNROLLED for (int i = 0; i < loads; ++i) own->from[i] =
      matrix + lesser(first + side_index(i, along_k), extent - 1) * stride + depth_index(i, along_k) * k_stride;
}

/// `left` values of k remain.
FUNCTION void fetch_tile(loader* own, bool along_k, i64 left, Part padding) {
  const int valid = (int)lesser(left, DEPTH);
  UNROLLED for (int i = 0; i < loads; ++i) {
    own->loaded[i] = depth_index(i, along_k) < valid ? READ_ONLY(own->from[i]) : padding;
    own->from[i] += own->stride;
  }
}

FUNCTION void store_tile(const loader* own, bool along_k, IN_SHARED Part* tile) {
  UNROLLED for (int i = 0; i < loads; ++i) tile[depth_index(i, along_k) * pitch + side_index(i, along_k)] =
      own->loaded[i];
}

/// Along a side of the tile, of the row or column `i` of a thread's square.
FUNCTION int position_of(int thread, int i) { return i / width * (16 * width) + thread * width + i % width; }

RESIDENT_KERNEL(matmul, sizeof(Part) == 4 ? 2 : 1) {
  const Job job = JOB;
  SHARED ALIGNED(16) Part a_tiles[2][DEPTH * pitch];
  SHARED ALIGNED(16) Part b_tiles[2][DEPTH * pitch];
  const u32 down = (u32)job.tiles_down, across = (u32)job.tiles_across, matrix = BLOCK / across / down;
  const i64 row = (i64)(BLOCK / across % down) * side, column = (i64)(BLOCK % across) * side;
  const int warp = THREAD / 32, lane = THREAD % 32;  // a warp has 4 by 8 squares
  const int y = warp / 2 * 4 + lane / 8, x = warp % 2 * 8 + lane % 8;
  loader a, b;
  start_loader(&a, A_ALONG_K, (IN_GLOBAL const Part*)job.a + matrix * job.a_stack, row, job.m, job.a_row, job.a_column);
  start_loader(&b, B_ALONG_K, (IN_GLOBAL const Part*)job.b + matrix * job.b_stack, column, job.n, job.b_column,
               job.b_row);

  // Past the last k the products are -0, which changes no total.
  Part totals[SQUARE][SQUARE] = {{0}};
  fetch_tile(&a, A_ALONG_K, job.k, -(Part)0);
  fetch_tile(&b, B_ALONG_K, job.k, 0);
  int now = 0;
  for (i64 left = job.k; left > 0; left -= DEPTH) {
    store_tile(&a, A_ALONG_K, a_tiles[now]);
    store_tile(&b, B_ALONG_K, b_tiles[now]);
    BARRIER();
    fetch_tile(&a, A_ALONG_K, left - DEPTH, -(Part)0);
    fetch_tile(&b, B_ALONG_K, left - DEPTH, 0);
    UNROLLED for (int k = 0; k < DEPTH; ++k) {
      packet u[SQUARE / width], v[SQUARE / width];
      UNROLLED for (int i = 0; i < SQUARE; i += width) {
        u[i / width] = *(IN_SHARED const packet*)&a_tiles[now][k * pitch + position_of(y, i)];
        v[i / width] = *(IN_SHARED const packet*)&b_tiles[now][k * pitch + position_of(x, i)];
      }
      UNROLLED for (int i = 0; i < SQUARE; ++i) {
        UNROLLED for (int j = 0; j < SQUARE; ++j) totals[i][j] =
            multiply_add(u[i / width].of[i % width], v[j / width].of[j % width], totals[i][j]);
      }
    }
    now ^= 1;
  }

  IN_GLOBAL Part* const corner = (IN_GLOBAL Part*)job.c + (matrix * job.m + row) * job.n + column;
  UNROLLED for (int i = 0; i < SQUARE; ++i) {
    UNROLLED for (int j = 0; j < SQUARE; ++j) {
      if (row + position_of(y, i) < job.m && column + position_of(x, j) < job.n)
        corner[position_of(y, i) * job.n + position_of(x, j)] = totals[i][j];
    }
  }
}
