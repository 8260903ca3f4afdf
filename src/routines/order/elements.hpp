// How elements combine and compare. The library and NVRTC both compile this, so it includes no standard header.
#pragma once

#include <lockstep/detail/annotations.hpp>

namespace lockstep::order {

using i8 = signed char;
using i16 = short;
using i32 = int;
using i64 = decltype(static_cast<char*>(nullptr) - static_cast<char*>(nullptr));
using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;
using f32 = float;
using f64 = double;

template <class Real>
struct complex_of {
  Real re, im;
};
using c64 = complex_of<f32>;
using c128 = complex_of<f64>;

/// An element that is only moved.
struct u128 {
  u64 halves[2];
};

template <class A, class B>
inline constexpr bool same = false;
template <class A>
inline constexpr bool same<A, A> = true;

template <class T>
concept floating = same<T, f32> || same<T, f64>;
template <class T>
concept paired = same<T, c64> || same<T, c128>;
template <class T>
concept whole = !floating<T> && !paired<T>;

LS_FN u32 bits_of(f32 x) { return __builtin_bit_cast(u32, x); }
LS_FN u64 bits_of(f64 x) { return __builtin_bit_cast(u64, x); }

template <floating Real>
struct format {
  using bits = decltype(bits_of(Real{}));
  static constexpr int precision = same<Real, f32> ? 24 : 53;
  static constexpr int top_exponent = same<Real, f32> ? 255 : 2047;  ///< biased; that of infinities
  static constexpr bits sign = bits{1} << (8 * sizeof(bits) - 1);
  static constexpr bits infinity = bits{top_exponent} << (precision - 1);

  LS_FN static Real from(bits pattern) { return __builtin_bit_cast(Real, pattern); }
  LS_FN static Real nan() { return from(infinity | infinity >> 1); }
};

LS_FN constexpr i64 lesser(i64 a, i64 b) { return a < b ? a : b; }
LS_FN constexpr i64 groups_of(i64 size, i64 count) { return (count + size - 1) / size; }

// The combiners mean what the elementwise operations of the same names do. For sums, products and bitwise operations,
// integers are unsigned.

struct assign_rule {
  template <class T>
  LS_FN static T of(T /*old*/, T b) {
    return b;
  }
};

struct add_rule {
  template <class T>
  LS_FN static T of(T a, T b) {
    if constexpr (paired<T>)
      return {a.re + b.re, a.im + b.im};
    else
      return static_cast<T>(a + b);
  }
};

struct multiply_rule {
  template <class T>
  LS_FN static T of(T a, T b) {
    if constexpr (paired<T>)
      return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
    else if constexpr (whole<T>)
      return static_cast<T>(1U * a * b);
    else
      return a * b;
  }
};

/// A partial product of real or complex floats, as ir/ops/scaled_product.hpp defines it. It converts from and to `T`.
template <class T>
struct scaled {
  scaled() = default;
  LS_FN scaled(T number, i64 its_scale = 0) : significand(number), scale(its_scale) {}

  LS_FN explicit operator T() const {
    if (scale == 0) return significand;
    const T twice = stepped(stepped(significand, scale > 0), scale > 0);
    return scale == 1 || scale == -1 ? twice : stepped(twice, scale > 0);
  }

  /// Multiplied by the step if it `grows`, and else divided by it.
  LS_FN static T stepped(T a, bool grows) {
    if constexpr (paired<T>) {
      using part = scaled<decltype(a.re)>;
      return {part::stepped(a.re, grows), part::stepped(a.im, grows)};
    } else {
      constexpr auto step = static_cast<T>(same<T, f32> ? 0x1p96 : 0x1p768);
      return a * (grows ? step : 1 / step);
    }
  }

  T significand;
  i64 scale;
};

/// Whether every part is nearer to zero than 2^exponent, for an exponent of a normal float or the next one. False for a
/// NaN.
template <class T>
LS_FN bool is_below(T a, int exponent) {
  if constexpr (paired<T>) {
    return is_below(a.re, exponent) && is_below(a.im, exponent);
  } else {
    using F = format<T>;
    const typename F::bits biased = F::top_exponent / 2 + exponent;
    return (bits_of(a) & ~F::sign) < biased << (F::precision - 1);
  }
}

/// That of the largest finite floats.
template <class T>
inline constexpr int highest_exponent = same<T, f32> || same<T, c64> ? 127 : 1023;

struct scaled_multiply_rule {
  template <class T>
  LS_FN static scaled<T> of(scaled<T> a, scaled<T> b) {
    const T plain = multiply_rule::of(a.significand, b.significand);
    if (!is_normal(plain)) [[unlikely]] {
      const bool tiny = is_tiny(plain);
      const T rescaled = multiply_rule::of(a.stepped(a.significand, tiny), b.stepped(b.significand, tiny));
      if (is_normal(rescaled)) return {rescaled, a.scale + b.scale + (tiny ? -1 : 1)};
    }
    return {plain, a.scale + b.scale};
  }

private:
  template <class T>
  LS_FN static bool is_tiny(T a) {
    return is_below(a, 2 - highest_exponent<T>);
  }
  template <class T>
  LS_FN static bool is_normal(T a) {
    return is_below(a, highest_exponent<T> + 1) && !is_tiny(a);
  }
};

template <bool Least>
struct extreme_rule {
  template <class T>
  LS_FN static T of(T a, T b) {
    if constexpr (paired<T>) {
      using F = format<decltype(a.re)>;
      if (a.re != a.re || a.im != a.im || b.re != b.re || b.im != b.im) return {F::nan(), F::nan()};
      if (a.re == b.re && a.im == b.im) return {of(a.re, b.re), of(a.im, b.im)};
      return (a.re < b.re || (a.re == b.re && a.im < b.im)) == Least ? a : b;
    } else {
      if constexpr (floating<T>) {
        if (a == b) return format<T>::from(Least ? bits_of(a) | bits_of(b) : bits_of(a) & bits_of(b));
        if (a != a) return a;
      }
      return (Least ? a < b : b < a) ? a : b;
    }
  }
};
using minimum_rule = extreme_rule<true>;
using maximum_rule = extreme_rule<false>;

struct bitwise_and_rule {
  template <class T>
  LS_FN static T of(T a, T b) {
    return a & b;
  }
};

struct bitwise_or_rule {
  template <class T>
  LS_FN static T of(T a, T b) {
    return a | b;
  }
};

struct bitwise_xor_rule {
  template <class T>
  LS_FN static T of(T a, T b) {
    return a ^ b;
  }
};

/// Whether neither the order of the terms nor their grouping changes a bit.
template <class Rule, class T>
inline constexpr bool is_exact = whole<T> || (floating<T> && (same<Rule, minimum_rule> || same<Rule, maximum_rule>));

/// NumPy's order of a sort: the zeros are equal, and NaN comes last.
template <class T>
LS_FN bool sorts_before(T a, T b) {
  if constexpr (paired<T>) {
    const int a_nans = 2 * (a.re != a.re) + (a.im != a.im), b_nans = 2 * (b.re != b.re) + (b.im != b.im);
    if (a_nans != b_nans) return a_nans < b_nans;
    return a.re < b.re || (!(b.re < a.re) && a.im < b.im);
  } else if constexpr (floating<T>) {
    return !(a >= b) & (a == a);
  } else {
    return a < b;
  }
}

/// The same order, as an unsigned number. `flip` has the sign bit for signed integers, and is inverted to descend,
/// which leaves NaN last.
template <class T, class Bits>
LS_FN Bits sort_key(Bits element, Bits flip) {
  if constexpr (floating<T>) {
    using F = format<T>;
    const Bits magnitude = element & ~F::sign, negative = Bits{0} - (element >> (8 * sizeof(Bits) - 1));
    const Bits key = F::sign + ((magnitude ^ negative) - negative);
    return magnitude > F::infinity ? ~Bits{0} : key ^ flip;
  } else {
    return element ^ flip;
  }
}

/// How many of the sorted elements come before `x`; with `right`, how many do not come after it.
template <class T>
LS_FN i64 insertion_point(const T* sorted, i64 count, T x, bool right) {
  const auto passes = [&](i64 k) { return right ? !sorts_before(x, sorted[k]) : sorts_before(sorted[k], x); };
  i64 first = 0;
  for (; count > 1; count -= count / 2) first += passes(first + count / 2 - 1) ? count / 2 : 0;
  return first + passes(first);
}

/// The bins between rising edges. Each holds its left edge, and the last its right one too.
template <floating T>
class bin_finder {
public:
  LS_FN bin_finder(const T* edges, int bins)
      : edges_(edges), last_(bins - 1), low_(edges[0]), high_(edges[bins]), density_(T(bins) / (high_ - low_)) {}

  /// -1 outside. The edges decide; that they may be evenly spaced only serves a first guess.
  [[nodiscard]] LS_FN int bin_of(T x) const {
    if (!(x >= low_ && x <= high_)) return -1;
    const T place = (x - low_) * density_;
    const int guess = place < T(last_) ? static_cast<int>(place) : last_;
    if (x >= edges_[guess] && x < edges_[guess + 1]) return guess;
    return static_cast<int>(insertion_point(edges_, last_ + 1, x, true)) - 1;
  }

private:
  const T* edges_;
  int last_;
  T low_, high_, density_;
};

}  // namespace lockstep::order
