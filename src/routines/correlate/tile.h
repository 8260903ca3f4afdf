// The sums of a tile of results, which stay in registers while each weight and offset is read once for all of them.
//
// A tile is `tile_items` values of type `Lanes`, each `item_step` elements after the one before. `Lanes` is a `Part` or
// a vector of them. `lanes_at(address)` reads one, `lanes_within(job, position, weight)` gives its terms where some
// may lie outside the input, and `store_lanes(job, position, lanes)` writes those that lie in the result. The stack has
// `stack_levels` levels.

typedef struct {
  Lanes of[tile_items];
} tile;

FUNCTION tile filled_with(Part number) {
  const Lanes zero = {0};
  tile made;
  UNROLLED for (int item = 0; item < tile_items; ++item) made.of[item] = number - zero;
  return made;
}

/// Adding it changes no bit, not even of a zero.
FUNCTION tile identity(void) { return filled_with(from_bits(sign_bit())); }

FUNCTION tile tile_sum(tile a, const tile b) {
  UNROLLED for (int item = 0; item < tile_items; ++item) a.of[item] += b.of[item];
  return a;
}

FUNCTION Part weight_of(const correlate_job* job, i64 term) { return ((IN_GLOBAL const Part*)job->weights)[term]; }

FUNCTION bool is_skipped(const correlate_job* job, i64 term) {
  return job->skips_zero_weights != 0 && weight_of(job, term) == 0;
}

/// For the tile that begins at result `first`. A plain term exists, is not skipped, and lies inside the input.
FUNCTION tile terms_of(const correlate_job* job, i64 first, i64 term, bool is_inside, bool is_plain) {
  if (!is_plain && term >= job->terms) return identity();
  if (!is_plain && is_skipped(job, term)) return filled_with(0);
  const Part weight = weight_of(job, term);
  const i64 start = first + job->offsets[term];
  tile made;
  UNROLLED for (int item = 0; item < tile_items; ++item) {
    made.of[item] = is_inside ? lanes_at((IN_GLOBAL const Part*)job->in + start + item * item_step) * weight
                              : lanes_within(job, start + item * item_step, weight);
  }
  return made;
}

FUNCTION tile pair_of_terms(const correlate_job* job, i64 first, i64 term, bool is_inside, bool is_plain) {
  return tile_sum(terms_of(job, first, term, is_inside, is_plain), terms_of(job, first, term + 1, is_inside, is_plain));
}

FUNCTION tile four_terms(const correlate_job* job, i64 first, i64 term, bool is_inside, bool is_plain) {
  return tile_sum(pair_of_terms(job, first, term, is_inside, is_plain),
                  pair_of_terms(job, first, term + 2, is_inside, is_plain));
}

FUNCTION tile sum_of_chunk(const correlate_job* job, i64 first, i64 term) {
  const i64 last = lesser(term + chunk_terms, job->terms) - 1;
  const bool is_inside =
      first + job->offsets[term] >= 0 &&
      first + job->offsets[last] + (tile_items - 1) * item_step + (i64)(sizeof(Lanes) / sizeof(Part)) <= job->length;
  bool is_plain = is_inside && last == term + chunk_terms - 1;
  UNROLLED for (int k = 0; k < chunk_terms; ++k) is_plain = is_plain && !is_skipped(job, term + k);
  if (is_plain) return tile_sum(four_terms(job, first, term, true, true), four_terms(job, first, term + 4, true, true));
  // A loop, since this is long and seldom needed.
  tile total = identity();
  NOT_UNROLLED for (i64 next = term; next <= last; next += 4) {
    total = tile_sum(total, four_terms(job, first, next, is_inside, false));
  }
  return total;
}

/// The stack works as a binary counter: a level holds a subtree if that bit of the number of chunks is set.
FUNCTION void compute_tile(const correlate_job* job, i64 first) {
  const i64 chunks = groups_of(chunk_terms, job->terms);
  tile stack[stack_levels];
  for (i64 chunk = 0; chunk < chunks; ++chunk) {
    tile total = sum_of_chunk(job, first, chunk * chunk_terms);
    UNROLLED for (int level = 0; level < stack_levels; ++level) {
      if ((chunk >> level & 1) == 0) {
        stack[level] = total;
        break;
      }
      total = tile_sum(stack[level], total);
    }
  }
  tile total = identity();
  UNROLLED for (int level = 0; level < stack_levels; ++level) {
    if (chunks >> level == 0) break;
    if ((chunks >> level & 1) != 0) total = tile_sum(stack[level], total);
  }
  UNROLLED for (int item = 0; item < tile_items; ++item) store_lanes(job, first + item * item_step, total.of[item]);
}
