// The operations that scans and scatters share with elementwise code, as templates over the type of an element.
//
// Applied to an `element`, they write kernel IR, which the interpreter and every generated kernel then follow. Applied
// to a `plain_element`, they compute, for the routines of the host. meaning.hpp and scaled_product.hpp say what they
// mean.
#pragma once

#include "ir/ops/ops.hpp"

#include <bit>
#include <cfloat>
#include <concepts>
#include <limits>
#include <type_traits>
#include <utility>

namespace lockstep::ir::generic {

template <class Part, bool IsComplex>
struct plain_element {
  plain_element() = default;
  plain_element(Part real, Part imaginary = 0) : re(real), im(imaginary) {}
  static constexpr bool is_complex() { return IsComplex; }

  Part re, im;
};

template <class T>
concept plain = std::is_arithmetic_v<T>;

template <plain T>
using unsigned_like =
    std::conditional_t<sizeof(T) >= 4, std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>,
                       std::conditional_t<sizeof(T) == 2, std::uint16_t, std::uint8_t>>;

// The vocabulary, for a symbolic and for a plain number.

using ir::select;

auto select(bool mask, plain auto a, plain auto b) { return mask ? a : b; }

inline dtype type_of(value a) { return a.type; }
template <plain T>
constexpr dtype type_of(T /*a*/) {
  return dtype_of<T>;
}

inline value constant_like(value model, double number) { return constant(model.type, number); }
template <plain T>
T constant_like(T /*model*/, double number) {
  return static_cast<T>(number);
}

inline value bits_of(value a) { return bit_cast(signed_type(bytes_of(a.type)), a); }
template <plain T>
auto bits_of(T a) {
  return std::bit_cast<unsigned_like<T>>(a);
}

inline value with_bits(value model, value bits) { return bit_cast(model.type, bits); }
template <plain T>
T with_bits(T /*model*/, plain auto bits) {
  return std::bit_cast<T>(static_cast<unsigned_like<T>>(bits));
}

/// Whether `abs(a) < bound`. A CPU compares the bits more quickly.
inline value is_smaller(value a, double bound) { return abs(a) < bound; }
template <std::floating_point T>
bool is_smaller(T a, double bound) {
  return bits_of(a) << 1 < bits_of(static_cast<T>(bound)) << 1;
}

// The operations. None takes booleans.

template <class Element>
Element where(auto mask, Element a, Element b) {
  return a.is_complex() ? Element{select(mask, a.re, b.re), select(mask, a.im, b.im)}
                        : Element{select(mask, a.re, b.re)};
}

template <class Element>
Element add(Element a, Element b) {
  return a.is_complex() ? Element{a.re + b.re, a.im + b.im} : Element{a.re + b.re};
}

template <class Element>
Element multiply(Element a, Element b) {
  return a.is_complex() ? Element{a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re} : Element{a.re * b.re};
}

template <class Element>
auto equal(Element a, Element b) -> decltype(a.re == b.re) {
  return a.is_complex() ? (a.re == b.re) & (a.im == b.im) : a.re == b.re;
}

template <class Element>
auto less(Element a, Element b) -> decltype(a.re < b.re) {
  if (!a.is_complex()) return a.re < b.re;
  return ((a.re < b.re) & (a.im == a.im) & (b.im == b.im)) | ((a.re == b.re) & (a.im < b.im));
}

/// `minimum` if `least`, and else `maximum`.
template <class Element>
Element extreme(Element a, Element b, bool least) {
  const auto a_wins = least ? generic::less(a, b) : generic::less(b, a);
  if (!is_float(type_of(a.re))) return {select(a_wins, a.re, b.re)};
  // Equal numbers differ at most in the signs of zeros.
  const auto tie = [least](auto x, auto y) {
    return with_bits(x, least ? bits_of(x) | bits_of(y) : bits_of(x) & bits_of(y));
  };
  const auto a_is_nan = !generic::equal(a, a);
  if (!a.is_complex()) return {select(a.re == b.re, tie(a.re, b.re), select(a_wins | a_is_nan, a.re, b.re))};
  const auto b_is_nan = !generic::equal(b, b);
  const auto nan = constant_like(a.re, std::numeric_limits<double>::quiet_NaN());
  const Element tied{tie(a.re, b.re), tie(a.im, b.im)};
  const Element ordered = generic::where(generic::equal(a, b), tied, generic::where(a_wins, a, b));
  return generic::where(a_is_nan | b_is_nan, Element{nan, nan}, ordered);
}

// Scaled products of floats.

/// Whether every part is nearer to zero than `bound`. False for a NaN.
template <class Element>
auto is_within(Element a, double bound) -> decltype(a.re < a.re) {
  const auto real_is = is_smaller(a.re, bound);
  if (!a.is_complex()) return real_is;
  const auto imaginary_is = is_smaller(a.im, bound);
  return real_is & imaginary_is;
}

auto is_finite(auto a) { return generic::is_within(a, std::numeric_limits<double>::infinity()); }

/// Whether every part may have underflowed. A product that underflows can round up to the least normal number.
auto is_tiny(auto a) { return generic::is_within(a, 2 * (type_of(a.re) == float32 ? FLT_MIN : DBL_MIN)); }

auto is_in_range(auto product) -> decltype(product.re < product.re) {
  const auto finite = generic::is_finite(product), tiny = generic::is_tiny(product);
  return finite & !tiny;
}

/// The step if `grows`, else its inverse if `shrinks`, and else 1.
auto step_factor(auto model, auto grows, auto shrinks) {
  const double step = type_of(model) == float32 ? 0x1p96 : 0x1p768;
  return select(grows, constant_like(model, step),
                select(shrinks, constant_like(model, 1 / step), constant_like(model, 1)));
}

template <class Element>
Element times(Element a, auto factor) {
  return a.is_complex() ? Element{a.re * factor, a.im * factor} : Element{a.re * factor};
}

/// The significand and the scale. `no_scale` is 0, in the type of the scale. Out of line, a plain result would go
/// through memory, which doubles the time of a scan.
template <class Element, class Scale>
[[gnu::always_inline]] inline std::pair<Element, Scale> scaled_product(Element a, Element b, Scale no_scale) {
  const Element usual = generic::multiply(a, b);
  const auto tiny = generic::is_tiny(usual), huge = !generic::is_finite(usual);
  const auto factor = step_factor(usual.re, tiny, huge);
  const Element rescaled = generic::multiply(times(a, factor), times(b, factor));
  // Rescaling does not help if a factor is zero, infinite or NaN. The usual product is then the right one.
  const auto helps = generic::is_in_range(rescaled);
  const Scale scale = select(tiny, -1, select(huge, 1, no_scale));
  return {generic::where(helps, rescaled, usual), select(helps, scale, 0)};
}

template <class Element>
Element unscale(Element significand, auto scale) {
  const auto factor = step_factor(significand.re, scale > 0, scale < 0);
  // Three steps take any finite number out of the range.
  const auto third = select((scale > 1) | (scale < -1), factor, constant_like(factor, 1));
  return times(times(times(significand, factor), factor), third);
}

}  // namespace lockstep::ir::generic
