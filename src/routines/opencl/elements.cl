// Elements `T` of PARTS parts of type `Part`, whose bits are `Bits`; as in order/elements.hpp.

#if PARTS == 2
typedef struct { Part re, im; } T;
LS_INLINE T pair(Part re, Part im) { const T made = {re, im}; return made; }
#else
typedef Part T;
#endif

LS_INLINE bool sorts_before(T a, T b) {
#if PARTS == 2
  const int a_nans = 2 * (a.re != a.re) + (a.im != a.im), b_nans = 2 * (b.re != b.re) + (b.im != b.im);
  if (a_nans != b_nans) return a_nans < b_nans;
  return a.re < b.re || (!(b.re < a.re) && a.im < b.im);
#else
  return !(a >= b) && a == a;
#endif
}

LS_INLINE Part extreme_part(bool least, Part a, Part b) {
  if (a == b) return AS_PART((Bits)(least ? AS_BITS(a) | AS_BITS(b) : AS_BITS(a) & AS_BITS(b)));
  return a != a || (least ? a < b : b < a) ? a : b;
}

#if PARTS == 2
LS_INLINE T extreme(bool least, T a, T b) {
  if (a.re != a.re || a.im != a.im || b.re != b.re || b.im != b.im) return pair(NAN, NAN);
  if (a.re == b.re && a.im == b.im) return pair(extreme_part(least, a.re, b.re), extreme_part(least, a.im, b.im));
  return (a.re < b.re || (a.re == b.re && a.im < b.im)) == least ? a : b;
}
#define add_rule(a, b) pair(a.re + b.re, a.im + b.im)
#define multiply_rule(a, b) pair(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re)
#else
#define extreme extreme_part
#define add_rule(a, b) (a + b)
#define multiply_rule(a, b) (1U * a * b)
#endif
#define assign_rule(a, b) b
#define minimum_rule(a, b) extreme(true, a, b)
#define maximum_rule(a, b) extreme(false, a, b)
#define bitwise_and_rule(a, b) (a & b)
#define bitwise_or_rule(a, b) (a | b)
#define bitwise_xor_rule(a, b) (a ^ b)

LS_INLINE T combine(T a, T b) { return RULE(a, b); }
