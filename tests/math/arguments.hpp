// Arguments that try the math functions hard.
#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>
#include <random>
#include <type_traits>
#include <vector>

namespace lockstep::testing {

template <class T>
using bits_type = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;

/// Equal by bits, or both NaN.
template <class T>
bool identical(T a, T b) {
  return std::bit_cast<bits_type<T>>(a) == std::bit_cast<bits_type<T>>(b) || (std::isnan(a) && std::isnan(b));
}

/// A function of one argument ignores y.
template <class T>
struct argument {
  T x;
  T y;
};

/// The number `steps` places further from zero.
template <class T>
T neighbour(T x, int steps) {
  return std::bit_cast<T>(std::bit_cast<bits_type<T>>(x) + static_cast<bits_type<T>>(steps));
}

/// Where an algorithm changes course, or a polynomial's interval ends.
inline constexpr std::array seams{
    std::numbers::ln2 / 2, 0.5, 0.625, std::numbers::sqrt2 / 2, 0.75, std::numbers::pi / 4, 1.0,
    std::numbers::sqrt2,   1.5};

/// Every pair of special values; then the neighbourhoods of each place where a result overflows or underflows, an
/// argument is clamped, or a reduction cancels worst.
template <class T>
std::vector<argument<T>> landmarks() {
  using limits = std::numeric_limits<T>;
  std::vector<T> special;
  for (const T x : {T{0}, limits::denorm_min(), limits::min(), T{0.5}, neighbour(T{1}, -1), T{1}, neighbour(T{1}, 1),
                    T{2}, T{2.5}, T{3}, 1 / limits::epsilon() + 1, 2 / limits::epsilon(), limits::max(),
                    limits::infinity(), limits::quiet_NaN()}) {
    special.insert(special.end(), {x, -x});
  }
  std::vector<argument<T>> all;
  for (const T x : special) {
    for (const T y : special) {
      all.push_back({x, y});
    }
  }

  std::vector<double> places{6, 10.25, 20, 27.5, 30, 40};
  places.insert(places.end(), seams.begin(), seams.end());
  // The nearest that a float, a double, and a double below 2^30 come to a multiple of pi/2.
  places.insert(places.end(), {16367173 * 0x1p72, 6381956970095103 * 0x1p797, 0x1.6c6cbc45dc8dep5});
  for (const double edge : {double{limits::max()}, double{limits::min()}, double{limits::denorm_min()}}) {
    const double exponent = std::abs(std::log(edge));
    places.insert(places.end(), {exponent, exponent + std::numbers::ln2, std::log2(edge), std::log2(edge) - 1});
  }
  for (int e = limits::min_exponent - limits::digits + 3; e < limits::max_exponent; ++e) {
    places.push_back(std::ldexp(1.0, e));
  }
  for (const double place : places) {
    for (int steps = -2; steps <= 2 && std::abs(place) <= limits::max(); ++steps) {
      const T x = neighbour(static_cast<T>(place), steps);
      all.push_back({steps % 2 == 0 ? x : -x, static_cast<T>(0.7)});
      all.push_back({steps % 2 == 0 ? -x : x, neighbour(x, 1)});
    }
  }
  return all;
}

/// A mixture of distributions, each aimed at some functions' weak spot.
template <class T>
class random_arguments {
public:
  argument<T> operator()() {
    const T x = one();
    const double largest_exponent = -std::log(double{std::numeric_limits<T>::denorm_min()});
    switch (engine_() % 4) {
      case 0: return {x, static_cast<T>(between(-largest_exponent, largest_exponent) / std::log(std::abs(x)))};
      case 1: return {x, static_cast<T>(x * between(-2, 2))};
      case 2: return {x, static_cast<T>(std::rint(between(-40, 40)))};
      default: return {x, one()};
    }
  }

private:
  double between(double low, double high) {
    return low + ((high - low) * std::ldexp(static_cast<double>(engine_()), -64));
  }
  double scaled(double least_exponent, double greatest_exponent) {
    return std::exp2(between(least_exponent, greatest_exponent));
  }

  T one() {
    const double sign = engine_() % 2 == 0 ? 1 : -1;
    switch (engine_() % 8) {
      case 0: return std::bit_cast<T>(static_cast<bits_type<T>>(engine_()));
      case 1: return static_cast<T>(sign * scaled(-30, 34));
      case 2: return static_cast<T>(sign * scaled(-4, 10));
      case 3: return static_cast<T>(sign * (1 + (between(-1, 1) * scaled(-std::numeric_limits<T>::digits, 0))));
      case 4: return static_cast<T>(sign * std::rint(scaled(0, 34)) * (std::numbers::pi / 4));
      case 5: return static_cast<T>(sign * scaled(-2, 3));
      case 6: return static_cast<T>(sign * seams[engine_() % seams.size()] * scaled(-0.03, 0.03));
      default: return static_cast<T>(sign * scaled(-2, 1));
    }
  }

  std::mt19937_64 engine_{1};
};

template <class T>
std::vector<argument<T>> hard_arguments(int random_count) {
  std::vector<argument<T>> all = landmarks<T>();
  random_arguments<T> next;
  for (int i = 0; i < random_count; ++i) {
    all.push_back(next());
  }
  return all;
}

}  // namespace lockstep::testing
