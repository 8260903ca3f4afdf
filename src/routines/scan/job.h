/// A scan along the middle axis of a dense (outer, length, inner).
///
/// In Sklansky's order, element i is combined with one aligned range for each bit that is set in i, the shortest first.
/// The axis is cut into tiles. `nodes`, of shape (outer, tiles, inner), first gets the total of each tile. Then node t
/// grows to cover the longest aligned range that ends with tile t.
typedef struct {
  IN_GLOBAL const void* in;
  IN_GLOBAL void* out;
  IN_GLOBAL void* nodes;
  i64 outer, length, inner, tiles;
  i64 spacing;  ///< of the nodes that this launch joins
} scan_job;

/// The node that a tile combines with for one of its set bits.
FUNCTION i64 node_before(i64 tile, int bit) { return (tile >> bit << bit) - 1; }
