// One run of each routine, as the host's tasks and a GPU's kernels both get it. NVRTC compiles this too.
#pragma once

#include "routines/order/elements.hpp"

namespace lockstep::order {

/// Along the middle axis of a dense (outer, length, inner).
///
/// In Sklansky's order, element i is combined with one aligned range for each bit that is set in i, the shortest first.
/// The axis is cut into tiles. `nodes`, of shape (outer, tiles, inner), first gets the total of each tile. Then node t
/// grows to cover the longest aligned range that ends with tile t.
struct scan_job {
  const void* in{};
  void* out{};
  void* nodes{};
  i64 outer{}, length{}, inner{}, tiles{};
  i64 spacing{};  ///< of the nodes that this launch joins

  /// The node that a tile combines with for one of its set bits.
  LS_FN static i64 node_before(i64 tile, int bit) { return (tile >> bit << bit) - 1; }
};

/// A mask is packed into words of 32 bits, and a tile of it into 32 words.
struct select_job {
  static constexpr int tile = 1024;

  const u8* mask{};
  u32* words{};
  i64* counts{};         ///< packing writes each tile's; selecting reads their running sums
  const void* values{};  ///< null to select positions
  void* out{};
  i64 length{};
};

/// What is kept for a cell is kept in a slot. Where the cells far outnumber the terms, a hash table gives out the
/// slots, so that the cost follows the terms. A negative offset is skipped.
struct scatter_job {
  void* cells{};
  const void* offsets{};
  const void* values{};
  const u8* enabled{};  ///< may be null
  i64 terms{}, slots{};
  i64 value_step{};  ///< 0 if one value serves all terms
  u64* keys{};       ///< each slot's offset plus one; null if slots are cells
  u32* scales{};     ///< see `exact_sum`
  u64* tallies{};    ///< limbs of sums, or the number of an assignment's last term plus one
  u32* bounds{};     ///< see gpu/scatter_dense.cuh
  int limb_width{};
  int hash_shift{};  ///< 0 if slots are cells

  [[nodiscard]] LS_FN bool is_off() const { return enabled != nullptr && *enabled == 0; }
  [[nodiscard]] LS_FN i64 first_probe(i64 offset) const {
    return static_cast<i64>(static_cast<u64>(offset) * 0x9E3779B97F4A7C15ULL >> hash_shift);
  }
  [[nodiscard]] LS_FN i64 cell_of(i64 slot) const { return keys != nullptr ? static_cast<i64>(keys[slot] - 1) : slot; }
};

/// Of each row of a dense (rows, length), or one pass of that: by one byte of the keys, from the lowest.
struct sort_job {
  const void* in{};
  void* out{};              ///< null if only positions are wanted
  const void* places_in{};  ///< null in the first pass
  void* places_out{};       ///< null if only elements are wanted
  i64 rows{}, length{};
  u64 flip{};  ///< see `sort_key`
  u64* starts{};
  u64* progress{};
  int pass{};
};

/// Of values in a sorted table, or among the edges of bins.
struct search_job {
  const void* table{};
  const void* values{};
  void* out{};
  i64 table_size{}, count{};
  bool right{};
};

}  // namespace lockstep::order
