// Running products of real floats, which stay vectorised however far they leave the range. See ir/ops/split_float.hpp.
#pragma once

#include "ir/ops/split_float.hpp"
#include "ir/wide_vectors.hpp"
#include "routines/host/elements.hpp"
#include "routines/scan/scan.hpp"

#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

namespace lockstep::routines {

/// That of the largest finite floats.
template <class T>
constexpr int highest_exponent = std::numeric_limits<part_of<T>>::max_exponent - 1;

/// Each partial product is the quotient of two results, so none has left the normal range if all results are well
/// within its square root: between 2^-limit and 2^limit.
template <class T>
constexpr int moderate_limit = highest_exponent<T> / 2 - 3;

/// Neighbouring factors in vector registers. Compilers do not vectorise a scan by themselves.
template <class Real>
class factor_group {
public:
  static constexpr int size = 32;

  explicit factor_group(const Real* in) {
    for (int k = 0; k < count; ++k) std::memcpy(&x_[k], in + k * lanes, sizeof(vector));
  }
  void store(Real* out) const {
    for (int k = 0; k < count; ++k) std::memcpy(out + k * lanes, &x_[k], sizeof(vector));
  }
  [[nodiscard]] Real last() const { return x_[count - 1][lanes - 1]; }

  void multiply(Real factor) {
    for (vector& each : x_) each *= factor;
  }

  template <int Half = 1>
  void scan() {
    if constexpr (Half < lanes) {
      for (vector& each : x_) scan_lanes<Half>(each, std::make_integer_sequence<int, lanes>{});
    } else {
      constexpr int half = Half / lanes;
      for (int k = half; k < count; ++k)
        if ((k & half) != 0) x_[k] *= x_[(k & -half) - 1][lanes - 1];
    }
    if constexpr (2 * Half < size) scan<2 * Half>();
  }

  [[nodiscard]] bool is_moderate() const {
    const Real most = ir::split_float<Real>{1, 2 * moderate_limit<Real>}.rounded();
    auto inside = vector{} == 0;
    for (const vector& each : x_) inside &= (each * each < most) & (each * each > 1 / most);
    auto all = inside[0];
    for (int l = 1; l < lanes; ++l) all &= inside[l];
    return all != 0;
  }

private:
  using vector [[gnu::vector_size(32)]] = Real;
  static constexpr int lanes = 32 / sizeof(Real), count = size / lanes;

  template <int Half, int... Lane>
  static void scan_lanes(vector& x, std::integer_sequence<int, Lane...> /*lanes*/) {
    x *= __builtin_shufflevector(x, vector{} + 1, ((Lane & Half) != 0 ? (Lane & -Half) - 1 : lanes + Lane)...);
  }

  vector x_[count];
};

/// Products of real floats. It has the order and the functions of host.cpp's `scanner`. Every result has all the ranges
/// before it as factors, so one running sum holds the exponents of them all.
template <class Real, i64 Tile, i64 StripBytes>
struct split_scanner {
  using split = ir::split_float<Real>;
  static constexpr int group = factor_group<Real>::size;
  static_assert(group + ir::max_size_bits < 96, "each factor of a result may double its significand");

  struct rule {
    static split of(split a, split b) { return a * b; }
  };

  /// Adds the exponents of `in` to `exponents`.
  static void take_significands(const Real* in, i64 count, Real* significands, i64* exponents) {
    for (i64 k = 0; k < count; ++k) {
      const split each = split::of(in[k], exponents[k]);
      significands[k] = each.significand;
      exponents[k] = each.exponent;
    }
  }

  static void round_results(const Real* significands, const i64* exponents, i64 count, Real* out) {
    for (i64 k = 0; k < count; ++k) out[k] = split{significands[k], exponents[k]}.rounded();
  }

  static split total_of(const Real* in) { return ir::split_product(in, Tile); }

  /// The float that multiplies a moderate group, which ends with `last`, by 2^exponent. NaN if there is none.
  static Real factor_for(Real last, i64 exponent) {
    if (last == 0 || !std::isfinite(last)) return 1;
    const Real factor = split{1, exponent}.rounded();
    const bool is_far_outside = std::abs(exponent) > 5 * highest_exponent<Real> / 2;
    return is_far_outside || (factor != 0 && std::isfinite(factor)) ? factor : std::numeric_limits<Real>::quiet_NaN();
  }

  /// Returns the group's total, apart from what it has added to `exponent`. A moderate group need not be split.
  static Real scan_group(const Real* in, Real* out, const split* ranges, int depth, i64& exponent) {
    factor_group<Real> plain{in};
    plain.scan();
    if (plain.is_moderate()) {
      const Real total = plain.last();
      for (int k = depth - 1; k >= 0; --k) plain.multiply(ranges[k].significand);
      if (const Real factor = factor_for(plain.last(), exponent); !std::isnan(factor)) {
        plain.multiply(factor);
        plain.store(out);
        return total;
      }
    }
    Real significands[group];
    i64 exponents[group]{};
    take_significands(in, group, significands, exponents);
    for (i64& each : exponents) {
      exponent += each;
      each = exponent;
    }
    factor_group<Real> x{significands};
    x.scan();
    const Real total = x.last();
    for (int k = depth - 1; k >= 0; --k) x.multiply(ranges[k].significand);
    x.store(significands);
    round_results(significands, exponents, group, out);
    return total;
  }

  LOCKSTEP_WIDE_VECTORS static void scan_tile(const Real* in, Real* out, i64 count, split* ranges, int depth) {
    i64 exponent = 0;
    for (int k = 0; k < depth; ++k) exponent += ranges[k].exponent;
    for (u64 number = 0; count > 0; ++number, count -= group, in += group, out += group) {
      Real last_in[group], last_out[group];
      if (count < group) std::fill(std::copy_n(in, count, last_in), last_in + group, Real{1});
      Real total = scan_group(count < group ? last_in : in, count < group ? last_out : out, ranges, depth, exponent);
      if (count < group) std::copy_n(last_out, count, out);
      for (int joined = std::countr_one(number); joined > 0; --joined) total *= ranges[--depth].significand;
      ranges[depth] = split::of(total);
      exponent += ranges[depth++].exponent;
    }
  }

  LOCKSTEP_WIDE_VECTORS static void scan_strip(const scan_job& job, const Real* in, Real* out, i64 width) {
    constexpr i64 widest = StripBytes / sizeof(Real);
    Real ranges[ir::max_size_bits + 1][widest];  // by the bit of their length
    Real running[widest];
    i64 exponents[widest]{};
    const auto multiply = [width](const Real* left, Real* right) {
      for (i64 k = 0; k < width; ++k) right[k] *= left[k];
    };
    for (u64 i = 0; i < static_cast<u64>(job.length); ++i, in += job.inner, out += job.inner) {
      const int ones = std::countr_one(i);
      take_significands(in, width, running, exponents);
      for (int bit = 0; bit < ones; ++bit) multiply(ranges[bit], running);
      if (ones > 0) take_significands(running, width, running, exponents);
      std::copy_n(running, width, ranges[ones]);
      for (u64 rest = i & (i + 1); rest != 0; rest &= rest - 1) multiply(ranges[std::countr_zero(rest)], running);
      round_results(running, exponents, width, out);
    }
  }
};

}  // namespace lockstep::routines
