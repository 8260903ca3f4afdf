// A stable merge sort of rows of `Bits`, which are those of floats if INFINITE is defined. A thread writes HELD elements.

typedef struct { address in, out, places_in, places_out; i64 rows, length, flip, run; } sort_job;
#define KERNEL(name) LS_KERNEL(256) name(BUFFER(in), BUFFER(out), BUFFER(places_in), BUFFER(places_out), const sort_job job)

/// See `sort_key`.
LS_INLINE Bits key_of(Bits element, Bits flip) {
#ifdef INFINITE
  const Bits sign = (Bits)1 << (8 * sizeof(Bits) - 1), magnitude = element & ~sign;
  return magnitude > INFINITE ? ~(Bits)0 : (element == magnitude ? sign + magnitude : sign - magnitude) ^ flip;
#else
  return element ^ flip;
#endif
}
#define KEY(k) key_of(AT(Bits, in)[start + (k)], job.flip)

/// Declares the `start` of the thread's row, and the `first` and the `count` of its elements in it.
#define TAKE_PIECE                                                                     \
  const i64 pieces = groups_of(HELD, job.length), start = THREAD / pieces * job.length; \
  if (THREAD / pieces >= job.rows) return;                                             \
  const i64 first = THREAD % pieces * HELD, count = min(job.length - first, i64(HELD))

KERNEL(sort_pieces) {
  TAKE_PIECE;
  Bits keys[HELD];
  EACH(k, HELD) keys[k] = k < count ? KEY(first + k) : ~(Bits)0;
  EACH(k, HELD) {
    int rank = 0;
    EACH(other, HELD) rank += other < k ? keys[other] <= keys[k] : keys[other] < keys[k];
    if (k < count) AT(Bits, out)[start + first + rank] = AT(Bits, in)[start + first + k];
    if (k < count && job.places_out != 0) AT(i64, places_out)[start + first + rank] = first + k;
  }
}

/// Joins each two sorted runs. A search finds how many of the elements before the thread's come from each.
KERNEL(merge_runs) {
  TAKE_PIECE;
  const i64 left = first & -(2 * job.run), right = min(left + job.run, job.length), end = min(right + job.run, job.length);
  const i64 before = first - left;
  i64 low = max(before - (end - right), i64(0)), high = min(before, right - left);
  while (low < high) {
    const i64 middle = (low + high) / 2;
    if (KEY(left + middle) <= KEY(right + before - 1 - middle)) low = middle + 1;
    else high = middle;
  }
  for (i64 k = first, a = left + low, b = right + before - low; k < first + count; ++k) {
    const i64 from = start + (b == end || (a < right && KEY(a) <= KEY(b)) ? a++ : b++);
    AT(Bits, out)[start + k] = AT(Bits, in)[from];
    if (job.places_out != 0) AT(i64, places_out)[start + k] = AT(i64, places_in)[from];
  }
}
