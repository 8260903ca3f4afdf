// A thread holds ITEMS elements. With BY_WARPS, the axis is the last and a warp takes a tile. Otherwise a thread does,
// and neighbouring threads take neighbouring columns.
#include "routines/gpu/block.h"
#include "routines/scan/job.h"
#include "routines/scan/partials.h"

typedef scan_job Job;

FUNCTION void scan_registers(Partial* x, int count) {
  UNROLLED for (int span = 1; span < count; span *= 2) {
    UNROLLED for (int k = 0; k < count; ++k) {
      if ((k & span) != 0) x[k] = join(x[k / span * span - 1], x[k]);
    }
  }
}

FUNCTION void join_each(Partial left, Partial* x, int count) {
  UNROLLED for (int k = 0; k < count; ++k) x[k] = join(left, x[k]);
}

typedef struct {
  i64 row, index, column;
} coordinates;

/// Of item `number` of an (outer, count, inner). It divides only where it must.
FUNCTION coordinates locate(i64 number, i64 count, i64 inner) {
  const i64 line = inner == 1 ? number : number / inner, row = line < count ? 0 : line / count;
  const coordinates found = {row, line - row * count, number - line * inner};
  return found;
}

#if BY_WARPS
/// A tile is in stripes, and a lane has one packet of each, which one instruction loads or stores.
CONSTANT(width, sizeof(Element) >= 4 ? 16 / sizeof(Element) : 4);
CONSTANT(stripes, ITEMS / width);
CONSTANT(tile_size, 32 * ITEMS);

typedef struct ALIGNED(sizeof(Element) * width) {
  Element of[width];
} packet;

/// Of a lane's item `k`, from its first.
FUNCTION int offset_of(int k) { return k / width * 32 * width + k % width; }
FUNCTION bool is_inside(int k, int count) { return lane() * width + offset_of(k) < count; }

FUNCTION void load_tile(IN_GLOBAL const Element* in, int count, Partial* x) {
  if (count == tile_size && is_aligned(in, sizeof(packet))) {
    UNROLLED for (int s = 0; s < stripes; ++s) {
      const packet loaded = ((IN_GLOBAL const packet*)in)[32 * s];
      UNROLLED for (int k = 0; k < width; ++k) x[s * width + k] = partial_of(loaded.of[k]);
    }
  } else {
    UNROLLED for (int k = 0; k < ITEMS; ++k) x[k] = is_inside(k, count) ? partial_of(in[offset_of(k)]) : padding();
  }
}

FUNCTION void store_tile(IN_GLOBAL Element* out, int count, const Partial* x) {
  if (count == tile_size && is_aligned(out, sizeof(packet))) {
    UNROLLED for (int s = 0; s < stripes; ++s) {
      packet stored;
      UNROLLED for (int k = 0; k < width; ++k) stored.of[k] = element_of(x[s * width + k]);
      ((IN_GLOBAL packet*)out)[32 * s] = stored;
    }
  } else {
    UNROLLED for (int k = 0; k < ITEMS; ++k) {
      if (is_inside(k, count)) out[offset_of(k)] = element_of(x[k]);
    }
  }
}

FUNCTION void scan_across_warp(Partial* x) {
  UNROLLED for (int s = 0; s < stripes; ++s) {
    Partial* const own = x + s * width;
    scan_registers(own, width);
    UNROLLED for (int span = 1; span < 32; span *= 2) {
      const Partial left = from_lane(own[width - 1], (lane() & -span) - 1);
      if ((lane() & span) != 0) join_each(left, own, width);
    }
  }
  UNROLLED for (int span = 1; span < stripes; span *= 2) {
    UNROLLED for (int s = 0; s < stripes; ++s) {
      if ((s & span) != 0) join_each(from_lane(x[s / span * span * width - 1], 31), x + s * width, width);
    }
  }
}

/// Unless it `stores` the results, it gives the tile's node its total.
FUNCTION void scan_tile(const Job job, bool stores) {
  const coordinates at = locate(thread_number() / 32, job.tiles, 1);
  if (at.row >= job.outer) return;
  const i64 tile = at.index, start = at.row * job.length + tile * tile_size + lane() * width;
  const int count = (int)lesser(job.length - tile * tile_size, tile_size);
  IN_GLOBAL Partial* const nodes = (IN_GLOBAL Partial*)job.nodes + at.row * job.tiles;

  Partial x[ITEMS], before = padding();  // each lane loads the node of one bit
  if (stores && (tile >> lane() & 1) != 0) before = nodes[node_before(tile, lane())];
  load_tile((IN_GLOBAL const Element*)job.in + start, count, x);
  scan_across_warp(x);
  if (stores) {
    for (u32 rest = (u32)tile; rest != 0; rest &= rest - 1)
      join_each(from_lane(before, 31 - LEADING_ZEROS(rest & -rest)), x, ITEMS);
    store_tile((IN_GLOBAL Element*)job.out + start, count, x);
  } else if (lane() == 31) {
    nodes[tile] = x[ITEMS - 1];
  }
}
#else
FUNCTION void scan_tile(const Job job, bool stores) {
  const coordinates at = locate(thread_number(), job.tiles, job.inner);
  if (at.row >= job.outer) return;
  const i64 tile = at.index, count = job.length - tile * ITEMS;
  const i64 start = (at.row * job.length + tile * ITEMS) * job.inner + at.column;
  IN_GLOBAL Partial* const nodes = (IN_GLOBAL Partial*)job.nodes + at.row * job.tiles * job.inner + at.column;

  Partial x[ITEMS];
  UNROLLED for (int k = 0; k < ITEMS; ++k) x[k] =
      k < count ? partial_of(((IN_GLOBAL const Element*)job.in)[start + k * job.inner]) : padding();
  scan_registers(x, ITEMS);
  if (stores) {
    for (i64 rest = tile; rest != 0; rest &= rest - 1) join_each(nodes[(rest - 1) * job.inner], x, ITEMS);
    UNROLLED for (int k = 0; k < ITEMS; ++k) {
      if (k < count) ((IN_GLOBAL Element*)job.out)[start + k * job.inner] = element_of(x[k]);
    }
  } else {
    nodes[tile * job.inner] = x[ITEMS - 1];
  }
}
#endif

KERNEL(total_tiles) {
  const Job job = JOB;
  scan_tile(job, false);
}

/// A thread joins ITEMS nodes that lie `spacing` apart.
KERNEL(join_nodes) {
  const Job job = JOB;
  const i64 spaced = job.tiles / job.spacing;
  const coordinates at = locate(thread_number(), groups_of(ITEMS, spaced), job.inner);
  if (at.row >= job.outer) return;
  const i64 first = at.row * job.tiles + (at.index * ITEMS + 1) * job.spacing - 1;
  const i64 count = spaced - at.index * ITEMS, stride = job.spacing * job.inner;
  IN_GLOBAL Partial* const nodes = (IN_GLOBAL Partial*)job.nodes + first * job.inner + at.column;

  Partial x[ITEMS];
  UNROLLED for (int k = 0; k < ITEMS; ++k) x[k] = k < count ? nodes[k * stride] : padding();
  UNROLLED for (int span = 1; span < ITEMS; span *= 2) {
    UNROLLED for (int k = 2 * span - 1; k < ITEMS; k += 2 * span) x[k] = join(x[k - span], x[k]);
  }
  UNROLLED for (int k = 1; k < ITEMS; k += 2) {
    if (k < count) nodes[k * stride] = x[k];
  }
}

KERNEL(scan_tiles) {
  const Job job = JOB;
  scan_tile(job, true);
}
