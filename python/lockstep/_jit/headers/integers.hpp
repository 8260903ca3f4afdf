// Python's operators on integers, for the C++ that is generated from Python. It follows common.hpp.
namespace py {

// Integers have 64 bits here, and wrap.

template <class T>
LS_FN T add(T a, T b) {
  return T(uint64_t(a) + uint64_t(b));
}
template <class T>
LS_FN T subtract(T a, T b) {
  return T(uint64_t(a) - uint64_t(b));
}
template <class T>
LS_FN T multiply(T a, T b) {
  return T(uint64_t(a) * uint64_t(b));
}

// These keep a bool a bool.

template <class T>
LS_FN T both(T a, T b) {
  return a & b;
}
template <class T>
LS_FN T either(T a, T b) {
  return a | b;
}
template <class T>
LS_FN T differ(T a, T b) {
  return a ^ b;
}

template <class T>
LS_FN T shift_left(T a, T count) {
  return uint64_t(count) < 64 ? T(uint64_t(a) << count) : 0;
}
template <class T>
LS_FN T shift_right(T a, T count) {
  return uint64_t(count) < 64 ? a >> count : a >> 63 >> 1;
}

template <class T>
struct division {
  T quotient, rest;
};

/// Rounds down. An integer divided by zero gives zeros, as in NumPy, and the checker reports it.
template <ls::detail::integer T>
LS_FN division<T> divmod(T a, T b) {
#ifndef LOCKSTEP_CHECK
  if (b == 0) return {0, 0};
#endif
  if (b < 0 && b == T(-1)) return {subtract(T(0), a), 0};
  const T quotient = a / b, rest = a - quotient * b;
  const bool past = rest != 0 && (rest < 0) != (b < 0);
  return {past ? quotient - 1 : quotient, past ? rest + b : rest};
}

/// A negative exponent gives the integer part.
template <class T>
LS_FN T whole_power(T base, T exponent) {
  if (exponent < 0 && base != 1 && base != T(-1)) return 0;
  T result = 1;
  for (uint64_t bits = exponent; bits != 0; bits >>= 1, base = multiply(base, base))
    if (bits & 1) result = multiply(result, base);
  return result;
}

/// What a uint64 and a signed integer give together: 64 bits and a sign. Beyond that range it keeps the low 64 bits.
struct wide {
  uint64_t bits;  // in two's complement
  bool negative;  // never with bits of 0

  LS_FN bool fits_int64() const { return (int64_t(bits) < 0) == negative; }
  LS_FN uint64_t magnitude() const { return negative ? 0 - bits : bits; }

  LS_FN friend bool operator==(wide a, wide b) { return a.bits == b.bits && a.negative == b.negative; }
  LS_FN friend bool operator<(wide a, wide b) { return a.negative != b.negative ? a.negative : a.bits < b.bits; }
  LS_FN friend bool operator>(wide a, wide b) { return b < a; }
  LS_FN friend bool operator<=(wide a, wide b) { return !(b < a); }
  LS_FN friend bool operator>=(wide a, wide b) { return !(a < b); }
};

LS_FN wide make_wide(uint64_t bits, bool negative) { return {bits, negative && bits != 0}; }
LS_FN wide from_magnitude(uint64_t magnitude, bool negative) {
  return make_wide(negative ? 0 - magnitude : magnitude, negative);
}

template <ls::detail::arithmetic T>
LS_FN wide to_wide(T x) {
  return {uint64_t(x), x < T(0)};
}
template <class T>
LS_FN T to_float(wide x) {
  if (x.fits_int64()) [[likely]]
    return T(int64_t(x.bits));
  return x.negative ? -T(x.magnitude()) : T(x.bits);
}
/// A difference of unsigned integers that lies below every int64 has wrapped on purpose, as a clock's does.
LS_FN wide signed_difference(wide x) { return {x.bits, x.negative && int64_t(x.bits) < 0}; }
/// The nearest int64.
LS_FN int64_t clamped(wide x) { return x.fits_int64() ? int64_t(x.bits) : int64_t((~0UL >> 1) + x.negative); }

LS_FN wide add(wide a, wide b) {
  const uint64_t sum = a.bits + b.bits;
  return make_wide(sum, a.negative + b.negative > int(sum < a.bits));
}
LS_FN wide subtract(wide a, wide b) { return make_wide(a.bits - b.bits, a < b); }
LS_FN wide multiply(wide a, wide b) { return make_wide(a.bits * b.bits, a.negative != b.negative); }
LS_FN wide both(wide a, wide b) { return make_wide(a.bits & b.bits, a.negative && b.negative); }
LS_FN wide either(wide a, wide b) { return make_wide(a.bits | b.bits, a.negative || b.negative); }
LS_FN wide differ(wide a, wide b) { return make_wide(a.bits ^ b.bits, a.negative != b.negative); }
LS_FN wide shift_left(wide a, wide count) { return make_wide(shift_left(a.bits, count.bits), a.negative); }
LS_FN wide shift_right(wide a, wide count) {
  return {a.negative ? ~shift_right(~a.bits, count.bits) : shift_right(a.bits, count.bits), a.negative};
}

LS_FN division<wide> divmod(wide a, wide b) {
  const auto [quotient, rest] = divmod(a.magnitude(), b.magnitude());
  const bool opposite = a.negative != b.negative, past = opposite && rest != 0;
  return {from_magnitude(quotient + past, opposite), from_magnitude(past ? b.magnitude() - rest : rest, b.negative)};
}

LS_FN wide whole_power(wide base, wide exponent) {
  if (exponent.negative && base.magnitude() != 1) return {};
  return make_wide(whole_power(base.bits, exponent.bits), base.negative && (exponent.bits & 1) != 0);
}

/// Python's `round(x, digits)`. A tie goes to the even multiple.
LS_FN wide round_integer(wide x, index_t digits) {
  if (digits >= 0) return x;
  if (digits < -19) return {};
  const uint64_t unit = whole_power<uint64_t>(10, -digits);
  const auto [count, rest] = divmod(x.magnitude(), unit);
  return from_magnitude((count + (rest > unit / 2 || (rest == unit / 2 && count % 2 == 1))) * unit, x.negative);
}

// Ranges. A loop that added the step until it passed the stop could overflow.

LS_FN bool in_range(index_t at, index_t stop, index_t step) { return step > 0 ? at < stop : at > stop; }

/// The stop itself after the last item. This needs no division, which a short loop would feel.
LS_FN index_t next_in_range(index_t at, index_t stop, index_t step) {
  const uint64_t distance = step > 0 ? subtract(stop, at) : subtract(at, stop);
  return distance > uint64_t(ls::abs(step)) ? add(at, step) : stop;
}

/// Python's `len(range(start, stop, step))`, or more iterations than can ever run.
LS_FN index_t range_length(wide start, wide stop, wide step) {
  const wide low = step.negative ? stop : start, high = step.negative ? start : stop;
  if (high <= low) return 0;
  const uint64_t size = step.magnitude(), last = high.bits - low.bits - 1;
  const bool beyond_64_bits = low.negative && !high.negative && high.bits > low.bits;
  uint64_t steps = last < size ? 0 : last / size;
  if (beyond_64_bits) steps = size < 4 ? ~0UL : steps + ~0UL / size + (last % size >= size - 1 - ~0UL % size);
  return ls::min(steps, (~0UL >> 1) - 1) + 1;
}

}  // namespace py
