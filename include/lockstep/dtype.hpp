// The element types of arrays.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

namespace lockstep {

enum class dtype : std::uint8_t {
  bool_,
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
  float32,
  float64,
  complex64,
  complex128,
};

inline constexpr dtype bool_ = dtype::bool_;
inline constexpr dtype int8 = dtype::int8, int16 = dtype::int16, int32 = dtype::int32, int64 = dtype::int64;
inline constexpr dtype uint8 = dtype::uint8, uint16 = dtype::uint16, uint32 = dtype::uint32, uint64 = dtype::uint64;
inline constexpr dtype float32 = dtype::float32, float64 = dtype::float64;
inline constexpr dtype complex64 = dtype::complex64, complex128 = dtype::complex128;

namespace detail {

enum class dtype_kind : std::uint8_t { boolean, unsigned_integer, signed_integer, floating, complex };

struct dtype_traits {
  dtype type;
  std::string_view name;
  dtype_kind kind;
  int bytes;
};

/// All that is known of a dtype follows from its row. The rows are in the order of the enumeration.
inline constexpr dtype_traits dtype_table[] = {
    {bool_, "bool", dtype_kind::boolean, 1},
    {int8, "int8", dtype_kind::signed_integer, 1},
    {int16, "int16", dtype_kind::signed_integer, 2},
    {int32, "int32", dtype_kind::signed_integer, 4},
    {int64, "int64", dtype_kind::signed_integer, 8},
    {uint8, "uint8", dtype_kind::unsigned_integer, 1},
    {uint16, "uint16", dtype_kind::unsigned_integer, 2},
    {uint32, "uint32", dtype_kind::unsigned_integer, 4},
    {uint64, "uint64", dtype_kind::unsigned_integer, 8},
    {float32, "float32", dtype_kind::floating, 4},
    {float64, "float64", dtype_kind::floating, 8},
    {complex64, "complex64", dtype_kind::complex, 8},
    {complex128, "complex128", dtype_kind::complex, 16},
};

constexpr const dtype_traits& traits_of(dtype type) { return dtype_table[static_cast<int>(type)]; }

/// The narrowest dtype of this kind with at least so many bytes, or else the widest.
constexpr dtype find_dtype(dtype_kind kind, int bytes) {
  dtype best{};
  int best_bytes = 0;
  for (const dtype_traits& row : dtype_table) {
    const bool is_better = best_bytes < bytes ? row.bytes > best_bytes : row.bytes >= bytes && row.bytes < best_bytes;
    if (row.kind != kind || !is_better) continue;
    best = row.type;
    best_bytes = row.bytes;
  }
  return best;
}

}  // namespace detail

/// NumPy's name: "bool", "int8", ..., "complex128".
[[nodiscard]] constexpr std::string_view to_string(dtype type) { return detail::traits_of(type).name; }

/// The bytes of one element.
[[nodiscard]] constexpr std::size_t itemsize(dtype type) { return detail::traits_of(type).bytes; }

/// The type in which NumPy 2 combines arrays of these two types.
[[nodiscard]] dtype promote_types(dtype a, dtype b);

namespace detail {

/// `std::complex` and its likes, known by their members so that this header need not include <complex>.
template <class T>
concept complex_number = std::is_floating_point_v<typename T::value_type> && requires(const T& z) {
  z.real();
  z.imag();
};

}  // namespace detail

/// A C++ type that has a dtype.
template <class T>
concept element = (std::is_arithmetic_v<T> && sizeof(T) <= 8) || (detail::complex_number<T> && sizeof(T) <= 16);

template <element T>
inline constexpr dtype dtype_of = [] {
  using kind = detail::dtype_kind;
  if (std::is_same_v<T, bool>) return bool_;
  if (detail::complex_number<T>) return detail::find_dtype(kind::complex, sizeof(T));
  if (std::is_floating_point_v<T>) return detail::find_dtype(kind::floating, sizeof(T));
  return detail::find_dtype(std::is_signed_v<T> ? kind::signed_integer : kind::unsigned_integer, sizeof(T));
}();

}  // namespace lockstep
