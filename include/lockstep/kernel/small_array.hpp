// A fixed number of elements held by value, which kernels cannot take from std.
#pragma once

#include <lockstep/detail/bounds.hpp>
#include <lockstep/detail/kernel_abi.hpp>

namespace lockstep {

/// As std::array. A GPU keeps it in registers if every index is known once loops are unrolled. To unpack one, write
/// `auto [x, y, z] = position.elements`.
template <class T, int Size>
struct small_array {
  using value_type = T;

  T elements[Size];

  [[nodiscard]] LS_FN constexpr T& operator[](index_t index) { return elements[detail::checked_index(index, Size)]; }
  [[nodiscard]] LS_FN constexpr const T& operator[](index_t index) const {
    return elements[detail::checked_index(index, Size)];
  }

  [[nodiscard]] LS_FN static constexpr index_t size() { return Size; }
  [[nodiscard]] LS_FN constexpr T* data() { return elements; }
  [[nodiscard]] LS_FN constexpr const T* data() const { return elements; }
  [[nodiscard]] LS_FN constexpr T* begin() { return elements; }
  [[nodiscard]] LS_FN constexpr const T* begin() const { return elements; }
  [[nodiscard]] LS_FN constexpr T* end() { return elements + Size; }
  [[nodiscard]] LS_FN constexpr const T* end() const { return elements + Size; }

  LS_FN friend constexpr bool operator==(const small_array& a, const small_array& b) {
    for (int i = 0; i < Size; ++i) {
      if (!(a.elements[i] == b.elements[i])) return false;
    }
    return true;
  }
};

template <class T, class... Rest>
small_array(T, Rest...) -> small_array<T, 1 + sizeof...(Rest)>;

}  // namespace lockstep
