// The C++ types of elements, and how they combine on the host.
#pragma once

#include <lockstep/error.hpp>

#include "ir/ops/combiners.hpp"
#include "routines/combiners.hpp"
#include "routines/portable.hpp"

#include <bit>
#include <cmath>
#include <concepts>
#include <functional>

namespace lockstep::routines {

using c64 = ir::generic::plain_element<f32, true>;
using c128 = ir::generic::plain_element<f64, true>;

template <class T>
inline constexpr bool is_complex = std::same_as<T, c64> || std::same_as<T, c128>;

/// An element in the form that ir/ops/combiners.hpp takes.
template <class T>
auto plain(T a) {
  if constexpr (is_complex<T>)
    return a;
  else
    return ir::generic::plain_element<T, false>{a};
}

template <class Part, bool IsComplex>
auto stored(ir::generic::plain_element<Part, IsComplex> a) {
  if constexpr (IsComplex)
    return a;
  else
    return a.re;
}

template <class T>
using part_of = decltype(plain(T{}).re);
using ir::generic::unsigned_like;

// Each rule has a function `of` two elements, whose type is a `combined_type`.

struct assign_rule {
  template <class T>
  static T of(T /*old*/, T b) {
    return b;
  }
};

struct add_rule {
  template <class T>
  static T of(T a, T b) {
    if constexpr (is_complex<T>)
      return ir::generic::add(a, b);
    else
      return static_cast<T>(a + b);
  }
};

struct multiply_rule {
  template <class T>
  static T of(T a, T b) {
    if constexpr (std::integral<T>)
      return static_cast<T>(1U * a * b);  // not as int, which may overflow
    else
      return stored(ir::generic::multiply(plain(a), plain(b)));
  }
};

template <bool Least>
struct extreme_rule {
  /// For a loop over independent floats, which vectorises.
  template <class T>
  static T without_branches(T a, T b) {
    return stored(ir::generic::extreme(plain(a), plain(b), Least));
  }

  /// A branch spares the usual operands the work for ties and NaNs.
  template <class T>
  [[gnu::flatten]] static T of(T a, T b) {
    if constexpr (std::floating_point<T>) {
      if (std::islessgreater(a, b)) [[likely]]
        return (Least ? a < b : b < a) ? a : b;
    } else if constexpr (is_complex<T>) {
      const bool ties = a.re == b.re;
      const auto x = ties ? a.im : a.re, y = ties ? b.im : b.re;
      if (std::islessgreater(x, y) && !std::isunordered(a.im, b.im)) [[likely]]
        return (x < y) == Least ? a : b;
    }
    return without_branches(a, b);
  }
};
using minimum_rule = extreme_rule<true>;
using maximum_rule = extreme_rule<false>;

template <template <class> class Operation>
struct bitwise_rule {
  template <class T>
  static T of(T a, T b) {
    return Operation<T>{}(a, b);
  }
};

/// Whether neither the order of the terms nor their grouping changes a bit.
template <class Rule, class T>
inline constexpr bool is_exact =
    std::integral<T> ||
    (std::floating_point<T> && (std::same_as<Rule, minimum_rule> || std::same_as<Rule, maximum_rule>));

/// Returns `visit(T{})`.
template <class Visitor>
auto with_unsigned(std::size_t bytes, Visitor visit) {
  return bytes == 1 ? visit(u8{}) : bytes == 2 ? visit(u16{}) : bytes == 4 ? visit(u32{}) : visit(u64{});
}

template <class Visitor>
auto with_inexact(dtype type, Visitor visit) {
  if (ir::is_float(type)) return type == float32 ? visit(f32{}) : visit(f64{});
  return type == complex64 ? visit(c64{}) : visit(c128{});
}

template <class Visitor>
auto with_signless(dtype type, Visitor visit) {
  return ir::is_inexact(type) ? with_inexact(type, visit) : with_unsigned(itemsize(type), visit);
}

template <class Visitor>
auto with_element(dtype type, Visitor visit) {
  if (!ir::is_signed(type)) return with_signless(type, visit);
  return type == int8 ? visit(i8{}) : type == int16 ? visit(i16{}) : type == int32 ? visit(i32{}) : visit(i64{});
}

/// Returns `visit(Rule{}, T{})`, for any combiner but `assign`.
template <class Visitor>
auto with_rule(combiner how, dtype type, Visitor visit) {
  const auto by = [&](auto rule) { return [&visit, rule](auto element) { return visit(rule, element); }; };
  switch (how) {
    case combiner::add: return with_signless(type, by(add_rule{}));
    case combiner::multiply: return with_signless(type, by(multiply_rule{}));
    case combiner::minimum: return with_element(type, by(minimum_rule{}));
    case combiner::maximum: return with_element(type, by(maximum_rule{}));
    case combiner::bitwise_and: return with_unsigned(itemsize(type), by(bitwise_rule<std::bit_and>{}));
    case combiner::bitwise_or: return with_unsigned(itemsize(type), by(bitwise_rule<std::bit_or>{}));
    case combiner::bitwise_xor: return with_unsigned(itemsize(type), by(bitwise_rule<std::bit_xor>{}));
    default: throw internal_error("an assignment has no rule");
  }
}

}  // namespace lockstep::routines
