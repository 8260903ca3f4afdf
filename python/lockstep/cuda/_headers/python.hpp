// Python's meanings, for the C++ that is generated from Python. It follows common.hpp and functions.hpp.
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

/// The sign of a - b.
LS_FN int order(int64_t a, uint64_t b) { return a < 0 || uint64_t(a) < b ? -1 : uint64_t(a) > b; }
LS_FN int order(uint64_t a, int64_t b) { return -order(b, a); }

template <class T>
LS_FN T min(T a, T b) {
  return b < a ? b : a;
}
template <class T>
LS_FN T max(T a, T b) {
  return b > a ? b : a;
}

template <class T>
LS_FN T scaled(T x, double factor) {
  return x * T(factor);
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

/// A negative exponent gives the integer part.
template <class T>
LS_FN T whole_power(T base, T exponent) {
  if (exponent < 0 && base != 1 && base != T(-1)) return 0;
  T result = 1;
  for (uint64_t bits = exponent; bits != 0; bits >>= 1, base = multiply(base, base))
    if (bits & 1) result = multiply(result, base);
  return result;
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
  if (digits < 0) return ls::rint(x / scale) * scale;
  return ls::abs(x * scale) < 0x1p52 ? ls::rint(x * scale) / scale : x;
}

/// What Python prints after a whole real, and the host's format does not.
template <class T>
LS_FN const char* point(T x) {
  return x == ls::trunc(x) && ls::abs(x) < 1e16 ? ".0" : "";
}

// Loops and arrays.

LS_FN bool in_range(index_t at, index_t stop, index_t step) { return step > 0 ? at < stop : step < 0 && at > stop; }

LS_FN index_t from_end(index_t index, index_t size) {
#ifdef LOCKSTEP_CHECK
  if (index < -size) return index;  // so that the report has the index as it was written
#endif
  return index < 0 ? index + size : index;
}

struct none {};

LS_FN index_t given_or(none, index_t otherwise) { return otherwise; }
LS_FN index_t given_or(index_t given, index_t) { return given; }

LS_FN index_t slice_bound(none, index_t, bool, index_t otherwise) { return otherwise; }
LS_FN index_t slice_bound(index_t given, index_t size, bool backwards, index_t) {
  return ls::clamp(given < 0 ? given + size : given, -index_t(backwards), size - backwards);
}

/// A step of 0 selects nothing.
template <class T, int Rank, class Start, class Stop, class Step>
LS_FN ls::mdspan<T, Rank> slice(ls::mdspan<T, Rank> a, int along, Start start, Stop stop, Step given_step) {
  const index_t size = a.extent(along), step = given_or(given_step, 1);
  const index_t first = slice_bound(start, size, step < 0, step < 0 ? size - 1 : 0);
  const index_t last = slice_bound(stop, size, step < 0, step < 0 ? -1 : size);
  const index_t count = in_range(first, last, step) ? (last - first + (step < 0 ? 1 : -1)) / step + 1 : 0;
  ls::detail::per_axis<Rank> extents, strides;
  for (int axis = 0; axis < Rank; ++axis) {
    extents.at[axis] = axis == along ? count : a.extent(axis);
    strides.at[axis] = a.stride(axis) * (axis == along ? step : 1);
  }
  return {a.data() + first * a.stride(along), extents, strides};
}

/// Assigns to every element: a number, or the element of an array of the same shape.
template <class T, int Rank, class Source>
LS_FN void assign(ls::mdspan<T, Rank> target, Source source, call_site site = call_site::here()) {
  if constexpr (ls::detail::one_of<Source, T>) {
    for (index_t at = 0; at < target.extent(0); ++at) {
      if constexpr (Rank == 1) {
        target[at] = source;
      } else {
        assign(target[at], source, site);
      }
    }
  } else {
    if (source.extent(0) != target.extent(0))
      ls::detail::send_failure(site, "{} elements are assigned to {}", source.extent(0), target.extent(0));
    // Backwards if the target begins inside the source, as in `a[1:] = a[:-1]`.
    const bool backwards = (target.data() > source.data()) == (source.stride(0) > 0);
    for (index_t count = 0; count < target.extent(0); ++count) {
      const index_t at = backwards ? target.extent(0) - 1 - count : count;
      if constexpr (Rank == 1) {
        target[at] = source[at];
      } else {
        assign(target[at], source[at], site);
      }
    }
  }
}

/// The translator lets nothing write to it.
template <class T, class... Extents>
LS_FN ls::mdspan<T, sizeof...(Extents)> table(const T* elements, Extents... extents) {
  return {const_cast<T*>(elements), {extents...}};
}

template <class T>
LS_FN ls::mdspan<T, 1> launch_shared() {
  const ls::span<T> all = ls::shared_memory<T>();
  return {all.data(), {all.size()}};
}

// Threads.

template <class T>
LS_FN T atomic_nanmin(T& target, T x) {
  return ls::detail::atomic_update(target, [x](T old) { return x != x ? old : old != old ? x : ls::minimum(old, x); });
}
template <class T>
LS_FN T atomic_nanmax(T& target, T x) {
  return ls::detail::atomic_update(target, [x](T old) { return x != x ? old : old != old ? x : ls::maximum(old, x); });
}

}  // namespace py
