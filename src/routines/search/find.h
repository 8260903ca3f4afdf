// Finds one `Element` in a table, which lies IN_TABLE.

/// NumPy's order of a sort: the zeros are equal, and NaN comes last.
FUNCTION bool sorts_before(Element a, Element b) {
  const Part a_re = real_of(a), b_re = real_of(b), a_im = imaginary_of(a), b_im = imaginary_of(b);
  if (part_count == 1) return !(a_re >= b_re) & (a_re == a_re);
  const int a_nans = 2 * (a_re != a_re) + (a_im != a_im), b_nans = 2 * (b_re != b_re) + (b_im != b_im);
  if (a_nans != b_nans) return a_nans < b_nans;
  return a_re < b_re || (!(b_re < a_re) && a_im < b_im);
}

FUNCTION bool goes_after(Element x, Element probed, bool right) {
  return right ? !sorts_before(x, probed) : sorts_before(probed, x);
}

/// How many of the sorted elements come before `x`; with `right`, how many do not come after it.
FUNCTION i64 insertion_point(IN_TABLE const Element* sorted, i64 count, Element x, bool right) {
  i64 first = 0;
  for (; count > 1; count -= count / 2) first += goes_after(x, sorted[first + count / 2 - 1], right) ? count / 2 : 0;
  return first + goes_after(x, sorted[first], right);
}

/// The bins between rising floats. Each holds its left edge, and the last its right one too.
typedef struct {
  IN_TABLE const Element* edges;
  int last;
  Part low, high, density;
} bins;

FUNCTION bins bins_between(IN_TABLE const Element* edges, i64 edge_count) {
  const int count = (int)edge_count - 1;
  const Part low = real_of(edges[0]), high = real_of(edges[count]);
  const bins made = {edges, count - 1, low, high, (Part)((Part)count / (high - low))};
  return made;
}

/// -1 outside. The edges decide; that they may be evenly spaced only serves a first guess.
FUNCTION int bin_of(const bins among, Element value) {
  const Part x = real_of(value);
  if (!(x >= among.low && x <= among.high)) return -1;
  const Part place = (x - among.low) * among.density;
  const int guess = place < (Part)among.last ? (int)place : among.last;
  if (x >= real_of(among.edges[guess]) && x < real_of(among.edges[guess + 1])) return guess;
  return (int)insertion_point(among.edges, among.last + 1, value, true) - 1;
}
