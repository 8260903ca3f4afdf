#include "ir/ops/constant_powers.hpp"

#include "ir/kernel/symbolic.hpp"

#include <cmath>
#include <limits>

namespace lockstep::ir {
namespace {

using detail::math::sym;

constexpr double infinity = std::numeric_limits<double>::infinity();

value fma(value a, value b, value c) { return emit(prim::fma, a.type, {a, b, c}); }

/// The exact a * b + rest, where `rest` is far the smaller. An empty `rest` is 0.
struct product {
  value a, b, rest{};
};

/// high + low, with about twice the bits of a float. An empty `low` is 0.
struct wide {
  value high, low{};
};

wide widened(const product& exact) {
  const value high = exact.a * exact.b, lost = fma(exact.a, exact.b, -high);
  return {high, exact.rest.id < 0 ? lost : lost + exact.rest};
}

/// Near overflow `rest` may be no number, and a zero there may have the wrong sign. Adding -0 changes nothing.
value rounded(const product& exact) {
  if (exact.rest.id < 0) return exact.a * exact.b;
  return fma(exact.a, exact.b, select((abs(exact.rest) < infinity) & (exact.rest != 0), exact.rest, -0.0));
}

product times(const wide& a, value b) { return {a.high, b, a.low.id < 0 ? value{} : a.low * b}; }
product squared(const wide& a) { return {a.high, a.high, a.low.id < 0 ? value{} : (a.high + a.high) * a.low}; }

wide wide_power(value x, int n);

/// For n of at least 2. No intermediate leaves the range unless the result does.
product whole_power(value x, int n) {
  return n % 2 == 0 ? squared(wide_power(x, n / 2)) : times(wide_power(x, n - 1), x);
}

wide wide_power(value x, int n) { return n == 1 ? wide{x} : widened(whole_power(x, n)); }

/// x^-n. x^n alone would overflow where the result is subnormal, and lose bits where it is huge. So x is first scaled
/// towards 1, and the numerator makes up for that.
value reciprocal_power(value x, int n) {
  constexpr int subnormal_bits = 56;
  const int bits = (subnormal_bits + n - 1) / n;
  const value is_large = abs(x) > 1;
  const auto towards_one = [&](int by) {
    return select(is_large, constant(x.type, std::ldexp(1.0, -by)), std::ldexp(1.0, by));
  };
  return towards_one(bits * n) / rounded(whole_power(x * towards_one(bits), n));
}

/// x^(n + 1/2). As in `pow`, -0 and -infinity count as positive.
value power_times_root(value x, int n) {
  const value root = select(x == -infinity, infinity, abs(sqrt(x)));
  return rounded(times(wide_power(abs(x), n), root));
}

/// x^(-n / 2) for an odd n up to 5, without a division or a root.
template <class T, int n>
struct reciprocal_root {
  static constexpr bool is_double = sizeof(T) == 8;
  static constexpr double exponent = n / 2.0;
  /// For an x within this many binary orders of 1, nothing in `usual` leaves the normal range.
  static constexpr int usual_orders = (is_double ? 960 : 100) * 2 / (n == 1 ? 2 : n);

  /// y is 1 / sqrt(x) to so few bits that y^2 and y^3 are exact. With e = 1 - x y^2, the result is y^n (1 - e)^(-n /
  /// 2).
  static value usual(value x) {
    const dtype word_type = is_double ? uint64 : uint32;
    const auto number = [&](double each) { return constant(x.type, each); };
    const auto miss = [&](value y) { return fma(-x, y * y, number(1)); };
    // Halving the bits halves the logarithm, to within 3.5%.
    const value magic = constant_bits(word_type, is_double ? 0x5fe6eb50c7b537a9 : 0x5f375a86);
    const value guess = bit_cast(x.type, magic - (bit_cast(word_type, x) >> 1));
    const value better = fma(guess * miss(guess), fma(miss(guess), number(0.375), number(0.5)), guess);
    constexpr int digits = std::numeric_limits<T>::digits;
    const value leading_third = constant_bits(word_type, ~word{0} << (digits - digits / 3));
    const value y = bit_cast(x.type, bit_cast(word_type, better) & leading_third), e = miss(y);

    constexpr int terms = is_double ? 4 : 5;
    std::array<double, terms> binomial{exponent};
    for (int k = 1; k < terms; ++k) binomial[k] = binomial[k - 1] * (exponent + k) / (k + 1);
    value series = number(binomial.back());
    for (int k = terms - 2; k >= 0; --k) series = fma(series, e, number(binomial[k]));
    const value exact = n == 1 ? y : y * y * y;
    if (n < 5) return fma(exact, e * series, exact);
    return fma(exact, y * y, exact * (y * y) * (e * series));
  }

  /// Scales x into the usual range. If it is still outside, the result overflows or underflows anyway.
  static value rare(value x) {
    constexpr int half_orders = is_double ? 64 : 25;
    const auto power_of_two = [&](int order) { return constant(x.type, std::ldexp(1.0, order)); };
    const auto towards_one = [&](int by) { return select(x > 1, power_of_two(-by), power_of_two(by)); };
    const value scaled = x * towards_one(2 * half_orders), low = power_of_two(-usual_orders);
    const value high = power_of_two(usual_orders),
                inside = select(scaled < low, low, select(scaled > high, high, scaled));
    const value finite = select(x > 0, usual(inside) * towards_one(n * half_orders), std::nan(""));
    return select(x == 0, infinity, select(abs(x) == infinity, 0, finite));
  }

  static value of(value x) {
    const sym<bool> is_usual{(x > std::ldexp(1.0, -usual_orders)) & (x < std::ldexp(1.0, usual_orders))};
    return rarely(!is_usual, sym<T>{usual(x)}, [](sym<T> each) { return sym<T>{rare(each.v)}; }, sym<T>{x}).v;
  }
};

template <int n>
value reciprocal_root_of(value x) {
  return x.type == float32 ? reciprocal_root<float, n>::of(x) : reciprocal_root<double, n>::of(x);
}

}  // namespace

std::optional<op> constant_power(double exponent) {
#define LOCKSTEP_TRY(name, its_exponent) \
  if (exponent == (its_exponent)) return op::name;
  LOCKSTEP_CONSTANT_POWERS(LOCKSTEP_TRY)
#undef LOCKSTEP_TRY
  return std::nullopt;
}

value meaning::constant_power(value x, double exponent) {
  if (exponent == -0.5) return reciprocal_root_of<1>(x);
  if (exponent == -1.5) return reciprocal_root_of<3>(x);
  if (exponent == -2.5) return reciprocal_root_of<5>(x);
  const auto n = static_cast<int>(exponent);
  if (n != exponent) return power_times_root(x, n);
  return n > 0 ? rounded(whole_power(x, n)) : reciprocal_power(x, -n);
}

}  // namespace lockstep::ir
