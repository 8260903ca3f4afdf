// The arithmetic of the fixed-order FFT, for steps of the constant `form`.
//
// A `Number` may hold several complex numbers side by side, whose parts have type `Part`. It has +, -, * by a `Part`,
// zero_number, conjugate, real_part, and turned(x, s), which is x times s i. A `Line` has these functions of an
// `Index`:
//   read_at, write_at   the elements of the two lines; writing scales them
//   read_mirrored       like read_at, for an index that falls where the item's rises
//   times_factor        multiplies by an entry of the step's table
//   roots_of            the radix's roots of unity, each a `Root` with the parts x and y

/// Correctly rounded. A literal would need float64, which some devices lack.
FUNCTION Part root_of_one_half(void) {
  return from_bits((Bits)(sizeof(Part) == 8 ? 0x3FE6A09E667F3BCDUL : 0x3F3504F3UL));
}

FUNCTION void butterfly_4(Number* v, int stride, Part direction) {
  const Number a = v[0], b = v[stride], c = v[2 * stride], d = v[3 * stride];
  const Number even_sum = a + c, even_difference = a - c, odd_sum = b + d, odd_difference = turned(b - d, direction);
  v[0] = even_sum + odd_sum;
  v[stride] = even_difference + odd_difference;
  v[2 * stride] = even_sum - odd_sum;
  v[3 * stride] = even_difference - odd_difference;
}

// Each of the following writes its result t at `first + t * span`.

FUNCTION void write_radix_2(const Line* line, Index first, Index span, const Number* v) {
  write_at(line, first, v[0] + v[1]);
  write_at(line, first + span, v[0] - v[1]);
}

FUNCTION void write_radix_4(const Line* line, Index first, Index span, Number* v, Part direction) {
  butterfly_4(v, 1, direction);
  UNROLLED for (int t = 0; t < 4; ++t) write_at(line, first + t * span, v[t]);
}

FUNCTION void write_radix_8(const Line* line, Index first, Index span, Number* v, Part direction) {
  butterfly_4(v, 2, direction);
  butterfly_4(v + 1, 2, direction);
  v[3] = (turned(v[3], direction) + v[3]) * root_of_one_half();
  v[5] = turned(v[5], direction);
  v[7] = (turned(v[7], direction) - v[7]) * root_of_one_half();
  UNROLLED for (int t = 0; t < 4; ++t) write_radix_2(line, first + t * span, 4 * span, v + 2 * t);
}

/// Terms t and radix - t share a cosine and, but for its sign, a sine.
FUNCTION void write_odd_radix(const Line* line, Index first, Index span, Number* v, Part direction, int radix) {
  IN_GLOBAL const Root* const roots = roots_of(line);
  Number total = v[0];
  for (int t = 1; 2 * t < radix; ++t) {
    const Number difference = v[t] - v[radix - t];
    v[t] = v[t] + v[radix - t];
    v[radix - t] = difference;
    total = total + v[t];
  }
  write_at(line, first, total);
  for (int u = 1; 2 * u < radix; ++u) {
    Number even = v[0] + v[1] * roots[u].x, odd = v[radix - 1] * roots[u].y;
    for (int t = 2, turn = u; 2 * t < radix; ++t) {
      turn += turn + u < radix ? u : u - radix;
      even = even + v[t] * roots[turn].x;
      odd = odd + v[radix - t] * roots[turn].y;
    }
    write_at(line, first + u * span, even + turned(odd, direction));
    write_at(line, first + (radix - u) * span, even - turned(odd, direction));
  }
}

/// Stockham's pass, by decimation in time. `k` is `j` modulo the span.
FUNCTION void pass_item(const fft_step* now, const Line* line, Index j, Index k) {
  const int radix = form == any_odd_radix ? (int)now->form : form;
  const Index items = (Index)now->items, span = (Index)now->span, first = (j - k) * radix + k;
  const Part direction = (Part)(int)now->direction;
  Number v[form > 0 ? form : largest_radix];
  v[0] = read_at(line, j);
  UNROLLED for (int t = 1; t < radix; ++t) {
    v[t] = read_at(line, j + t * items);
    if (span > 1) v[t] = times_factor(line, v[t], (t - 1) * span + k);
  }
  if (form == 2)
    write_radix_2(line, first, span, v);
  else if (form == 4)
    write_radix_4(line, first, span, v, direction);
  else if (form == 8)
    write_radix_8(line, first, span, v, direction);
  else
    write_odd_radix(line, first, span, v, direction, radix);
}

/// Between the spectrum of 2 h floats and that of the h complex numbers with the same parts.
FUNCTION void folding_item(const fft_step* now, const Line* line, Index j) {
  const bool forward = now->direction < 0;
  const Index middle = (Index)(forward ? now->in_length : now->out_length);
  const bool at_end = j == 0 || j == middle;
  Number a = read_at(line, at_end ? 0 : j), b = conjugate(read_mirrored(line, at_end && forward ? 0 : middle - j));
  if (at_end && !forward) {
    a = real_part(a);
    b = real_part(b);
  }
  write_at(line, j, (a + b) * (Part)(forward ? 0.5F : 1.0F) + times_factor(line, a - b, j));
}

FUNCTION void run_item(const fft_step* now, const Line* line, Index j, Index k) {
  if (form == modulation)
    write_at(line, j, j < now->in_length ? times_factor(line, read_at(line, j), j) : zero_number());
  else if (form == folding)
    folding_item(now, line, j);
  else
    pass_item(now, line, j, k);
}
