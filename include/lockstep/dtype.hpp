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

/// NumPy's name: "bool", "int8", ..., "complex128".
[[nodiscard]] std::string_view to_string(dtype type);

/// The bytes of one element.
[[nodiscard]] constexpr std::size_t itemsize(dtype type) {
  constexpr std::uint8_t sizes[] = {1, 1, 2, 4, 8, 1, 2, 4, 8, 4, 8, 8, 16};
  return sizes[static_cast<int>(type)];
}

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
  constexpr int width = sizeof(T) == 1 ? 0 : sizeof(T) == 2 ? 1 : sizeof(T) == 4 ? 2 : 3;
  if constexpr (std::is_same_v<T, bool>) return bool_;
  if constexpr (detail::complex_number<T>) return sizeof(T) == 8 ? complex64 : complex128;
  if constexpr (std::is_floating_point_v<T>) return sizeof(T) == 4 ? float32 : float64;
  return static_cast<dtype>(static_cast<int>(std::is_signed_v<T> ? int8 : uint8) + width);
}();

}  // namespace lockstep
