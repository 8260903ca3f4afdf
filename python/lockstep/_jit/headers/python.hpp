// Python's meanings, for the C++ that is generated from Python. It follows functions.hpp and integers.hpp.
namespace py {

template <class T>
LS_FN T min(T a, T b) {
  return b < a ? b : a;
}
template <class T>
LS_FN T max(T a, T b) {
  return b > a ? b : a;
}

/// Of just two floats, Numba's `min` and `max` ignore a NaN.
template <class T>
LS_FN T min_of_floats(T a, T b) {
  return b < a || a != a ? b : a;
}
template <class T>
LS_FN T max_of_floats(T a, T b) {
  return b > a || a != a ? b : a;
}

template <class T>
LS_FN T scaled(T x, double factor) {
  return x * T(factor);
}

template <ls::detail::real T>
LOCKSTEP_APART division<T> divmod(T a, T b) {
  T rest = ls::fmod(a, b), near = (a - rest) / b;
  if (b == 0) return {a / b, rest};
  if (rest == 0) {
    rest = ls::copysign(T(0), b);
  } else if ((rest < 0) != (b < 0)) {
    rest += b;
    near -= 1;
  }
  if (near == 0) return {ls::copysign(T(0), a / b), rest};
  const T below = ls::floor(near);  // `near` is a whole number up to rounding
  return {near - below > T(0.5) ? below + 1 : below, rest};
}

/// The sign comes from the integer itself, since a float may not hold its last bit.
template <class T>
LS_FN T power_by_integer(T base, wide exponent) {
  const T size = ls::pow(ls::abs(base), to_float<T>(exponent));
  return exponent.bits & 1 ? py::copysign(size, base) : size;
}

/// As `pow(x, 0.5)`, which differs from the square root at -0 and at minus infinity.
template <class T>
LS_FN T half_power(T x) {
  return x == -T(infinity()) ? -x : ls::abs(ls::sqrt(x));
}

template <int Exponent, class T>
LS_FN T fixed_power(T x) {
  if constexpr (Exponent < 0) {
    return T(1) / fixed_power<-Exponent>(x);
  } else if constexpr (Exponent < 2) {
    return Exponent == 0 ? T(1) : x;
  } else if constexpr (Exponent % 2 == 0) {
    return fixed_power<Exponent / 2>(x * x);
  } else {
    return x * fixed_power<Exponent / 2>(x * x);
  }
}

/// As NumPy rounds: the scaled number is itself rounded.
template <class T>
LOCKSTEP_APART T round_to(T x, index_t digits) {
  T scale = 1;
  for (index_t left = ls::abs(ls::clamp(digits, -308, 400)); left > 0; --left) scale *= 10;
  if (digits < -308) return ls::isfinite(x) ? 0 * x : x;
  if (digits < 0) return ls::abs(x / scale) < 0x1p52 ? ls::rint(x / scale) * scale : x;
  return ls::abs(x * scale) < 0x1p52 ? ls::rint(x * scale) / scale : x;
}

/// What Python prints after a whole float, and the host's format does not.
template <class T>
LS_FN const char* point(T x) {
  return x == ls::trunc(x) && ls::abs(x) < 1e16 ? ".0" : "";
}

// Threads.

template <shuffle_kind Kind, ls::detail::one_of<wide> T>
LS_FN wide shuffle(unsigned mask, T value, int operand, call_site site = call_site::here()) {
  return {shuffle<Kind>(mask, value.bits, operand, 32, site), shuffle<Kind>(mask, value.negative, operand, 32, site)};
}

/// As in Numba, a NaN in the target stays, and one that is given changes nothing.
template <class T>
LS_FN T atomic_min(T& target, T x) {
  return x != x ? ls::atomic_load(target) : ls::atomic_min(target, x);
}
template <class T>
LS_FN T atomic_max(T& target, T x) {
  return x != x ? ls::atomic_load(target) : ls::atomic_max(target, x);
}

template <class T>
LS_FN T atomic_nanmin(T& target, T x) {
  return ls::detail::atomic_update(target, [x](T old) { return x != x ? old : old != old ? x : ls::minimum(old, x); });
}
template <class T>
LS_FN T atomic_nanmax(T& target, T x) {
  return ls::detail::atomic_update(target, [x](T old) { return x != x ? old : old != old ? x : ls::maximum(old, x); });
}

}  // namespace py
