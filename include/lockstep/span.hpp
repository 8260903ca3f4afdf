// Elements that lie side by side in a device's memory. Includes no standard header, for NVRTC's sake.
#pragma once

#include <lockstep/detail/annotations.hpp>
#include <lockstep/detail/bounds.hpp>
#include <lockstep/detail/kernel_abi.hpp>
#include <lockstep/detail/scalar.hpp>

namespace lockstep {

/// How a kernel receives a buffer. It owns nothing. A kernel that only reads takes a `span<const T>`.
template <class T>
class span {
public:
  using element_type = T;

  constexpr span() = default;
  /// `data` is memory of the device on which the span is used, such as a result of `cudaMalloc`.
  template <detail::integer Count>
  LS_FN constexpr span(T* data, Count size) : data_(data), size_(static_cast<index_t>(size)) {}
  template <class Mutable>
    requires detail::one_of<T, const Mutable> && (!detail::one_of<T, Mutable>)
  LS_FN constexpr span(span<Mutable> other) : data_(other.data()), size_(other.size()) {}

  [[nodiscard]] LS_FN constexpr T& operator[](index_t index) const {
    return data_[detail::checked_index(index, size_)];
  }

  [[nodiscard]] LS_FN constexpr T* data() const { return data_; }
  [[nodiscard]] LS_FN constexpr index_t size() const { return size_; }
  [[nodiscard]] LS_FN constexpr bool empty() const { return size_ == 0; }
  [[nodiscard]] LS_FN constexpr T* begin() const { return data_; }
  [[nodiscard]] LS_FN constexpr T* end() const { return data_ + size_; }

  [[nodiscard]] LS_FN constexpr span subspan(index_t first, index_t count) const { return {data_ + first, count}; }
  [[nodiscard]] LS_FN constexpr span subspan(index_t first) const { return {data_ + first, size_ - first}; }

private:
  T* data_ = nullptr;
  index_t size_ = 0;
};

namespace detail {
template <class T>
inline constexpr bool is_span = false;
template <class T>
inline constexpr bool is_span<span<T>> = true;
}  // namespace detail

}  // namespace lockstep
