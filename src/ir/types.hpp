// What the compiler knows about element types.
#pragma once

#include <lockstep/dtype.hpp>

#include <cstdint>
#include <cstring>
#include <iterator>

namespace lockstep::ir {

using kind = detail::dtype_kind;

inline constexpr int dtype_count = std::size(detail::dtype_table);

constexpr kind kind_of(dtype type) { return detail::traits_of(type).kind; }

/// Promotion goes from a kind with a lower number to one with a higher.
constexpr int promotion_order(kind given) {
  switch (given) {
    case kind::boolean: return 0;
    case kind::unsigned_integer: return 1;
    case kind::signed_integer: return 2;
    case kind::floating: return 3;
    case kind::complex: return 4;
  }
  return 0;
}

/// NumPy's `same_kind` rule.
constexpr bool casts_within_kind(dtype from, dtype to) {
  return promotion_order(kind_of(from)) <= promotion_order(kind_of(to));
}

constexpr bool is_signed(dtype type) { return kind_of(type) == kind::signed_integer; }
constexpr bool is_unsigned(dtype type) { return kind_of(type) == kind::unsigned_integer; }
constexpr bool is_integer(dtype type) { return is_signed(type) || is_unsigned(type); }
constexpr bool is_float(dtype type) { return kind_of(type) == kind::floating; }
constexpr bool is_complex(dtype type) { return kind_of(type) == kind::complex; }
constexpr bool is_inexact(dtype type) { return is_float(type) || is_complex(type); }

constexpr int bytes_of(dtype type) { return static_cast<int>(itemsize(type)); }
constexpr int bits_of(dtype type) { return 8 * bytes_of(type); }

constexpr dtype signed_type(int bytes) { return detail::find_dtype(kind::signed_integer, bytes); }
constexpr dtype unsigned_type(int bytes) { return detail::find_dtype(kind::unsigned_integer, bytes); }
constexpr dtype float_type(int bytes) { return detail::find_dtype(kind::floating, bytes); }

/// Kernels see a complex number as two real parts; every other type is its own single part.
constexpr dtype part_type(dtype type) { return is_complex(type) ? float_type(bytes_of(type) / 2) : type; }
constexpr int part_count(dtype type) { return is_complex(type) ? 2 : 1; }

/// Of a part in memory, where a boolean is a byte.
constexpr dtype stored_type(dtype type) { return type == bool_ ? uint8 : part_type(type); }

/// The range of an integer type.
constexpr std::uint64_t highest(dtype type) {
  return ~std::uint64_t{0} >> (64 - bits_of(type) + (is_signed(type) ? 1 : 0));
}
constexpr std::int64_t lowest(dtype type) { return is_signed(type) ? static_cast<std::int64_t>(~highest(type)) : 0; }

/// A float, integer or boolean value travels as the low bytes of a word; the others are zero.
using word = std::uint64_t;

template <class T>
word to_word(T value) {
  word bits = 0;
  std::memcpy(&bits, &value, sizeof value);
  return bits;
}

template <class T>
T from_word(word bits) {
  T value;
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

/// Calls `visit(T{})` with the C++ type of a part type. A boolean is a byte that holds 0 or 1.
template <class Visitor>
decltype(auto) with_type(dtype type, Visitor&& visit) {
  switch (type) {
    case int8: return visit(std::int8_t{});
    case int16: return visit(std::int16_t{});
    case int32: return visit(std::int32_t{});
    case int64: return visit(std::int64_t{});
    case uint16: return visit(std::uint16_t{});
    case uint32: return visit(std::uint32_t{});
    case uint64: return visit(std::uint64_t{});
    case float32: return visit(float{});
    case float64: return visit(double{});
    default: return visit(std::uint8_t{});
  }
}

/// The word of `value` in a part type, converted as by `static_cast`.
template <class T>
word word_as(dtype type, T value) {
  if (type == bool_) return value != 0;
  return with_type(type, [&]<class To>(To) { return to_word(static_cast<To>(value)); });
}

}  // namespace lockstep::ir
