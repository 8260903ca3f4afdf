// One step of the fixed-order FFT, of the form FORM: the arithmetic of fft/steps.hpp, operation for operation.

typedef struct {
  address factors, from, to;
  i64 inner, threads, form, direction, in_length, out_length, items, span, table, roots, scale;
} fft_job;

LS_INLINE Pair times(Pair a, Pair b) { return (Pair)(a.x * b.x - a.y * b.y, a.y * b.x + a.x * b.y); }
LS_INLINE Pair turned(Pair a, Part sign) { return (Pair)(a.y * -sign, a.x * sign); }

LS_INLINE void butterfly_4(Pair* v, int stride, Part direction) {
  const Pair a = v[0], b = v[stride], c = v[2 * stride], d = v[3 * stride];
  const Pair even_sum = a + c, even_difference = a - c, odd_sum = b + d, odd_difference = turned(b - d, direction);
  v[0] = even_sum + odd_sum;
  v[stride] = even_difference + odd_difference;
  v[2 * stride] = even_sum - odd_sum;
  v[3 * stride] = even_difference - odd_difference;
}

#define IN(j) from[(j) * job.inner]
#define OUT(j, value) to[(j) * job.inner] = (value) * AS_PART((Bits)job.scale)

LS_KERNEL(256) fft_step(BUFFER(factors), BUFFER(from), BUFFER(to), const fft_job job) {
  if (THREAD >= job.threads) return;
  const i64 i = THREAD % job.inner, j = THREAD / job.inner % job.items, line = THREAD / job.inner / job.items;
  global const Pair* const from = AT(Pair, from) + line * job.in_length * job.inner + i;
  global Pair* const to = AT(Pair, to) + line * job.out_length * job.inner + i;
  global const Pair* const factors = AT(Pair, factors) + job.table;
  const Part direction = job.direction;

#if FORM == MODULATION
  OUT(j, j < job.in_length ? times(IN(j), factors[j]) : (Pair)0);
#elif FORM == FOLDING
  const bool forward = job.direction < 0;
  const i64 middle = forward ? job.in_length : job.out_length;
  const bool at_end = j == 0 || j == middle;
  Pair a = IN(at_end ? 0 : j), b = IN(at_end && forward ? 0 : middle - j);
  b.y = -b.y;
  if (at_end && !forward) a.y = b.y = 0;
  OUT(j, (a + b) * (Part)(forward ? 0.5f : 1) + times(a - b, factors[j]));
#else
  const int radix = FORM != 0 ? FORM : job.form;
  const i64 k = j % job.span, first = (j - k) * radix + k;
  Pair v[FORM != 0 ? FORM : LARGEST_RADIX];
  v[0] = IN(j);
  for (int t = 1; t < radix; ++t) {
    v[t] = IN(j + t * job.items);
    if (job.span > 1) v[t] = times(v[t], factors[(t - 1) * job.span + k]);
  }
#define PUT(t, value) OUT(first + (t) * job.span, value)
#if FORM == 2
  PUT(0, v[0] + v[1]);
  PUT(1, v[0] - v[1]);
#elif FORM == 4
  butterfly_4(v, 1, direction);
  EACH(t, 4) PUT(t, v[t]);
#elif FORM == 8
  butterfly_4(v, 2, direction);
  butterfly_4(v + 1, 2, direction);
  v[3] = (turned(v[3], direction) + v[3]) * ROOT_HALF;
  v[5] = turned(v[5], direction);
  v[7] = (turned(v[7], direction) - v[7]) * ROOT_HALF;
  EACH(t, 4) {
    PUT(t, v[2 * t] + v[2 * t + 1]);
    PUT(t + 4, v[2 * t] - v[2 * t + 1]);
  }
#else
  global const Pair* const roots = AT(Pair, factors) + job.roots;
  Pair total = v[0];
  for (int t = 1; 2 * t < radix; ++t) {
    const Pair difference = v[t] - v[radix - t];
    v[t] = v[t] + v[radix - t];
    v[radix - t] = difference;
    total = total + v[t];
  }
  PUT(0, total);
  for (int u = 1; 2 * u < radix; ++u) {
    Pair even = v[0] + v[1] * roots[u].x, odd = v[radix - 1] * roots[u].y;
    for (int t = 2, turn = u; 2 * t < radix; ++t) {
      turn += turn + u < radix ? u : u - radix;
      even = even + v[t] * roots[turn].x;
      odd = odd + v[radix - t] * roots[turn].y;
    }
    PUT(u, even + turned(odd, direction));
    PUT(radix - u, even - turned(odd, direction));
  }
#endif
#endif
}
