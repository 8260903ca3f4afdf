// Elements with several indices, so that no kernel writes row * width + column.
#pragma once

#include <lockstep/kernel/algorithm.hpp>
#include <lockstep/kernel/print.hpp>
#include <lockstep/span.hpp>

namespace lockstep {

namespace detail {

/// One integer of any type for each axis, written in braces.
template <int Rank>
struct per_axis {
  index_t at[Rank];

  per_axis() = default;
  template <integer... I>
    requires(sizeof...(I) == Rank)
  LS_FN constexpr per_axis(I... values) : at{static_cast<index_t>(values)...} {}
};

}  // namespace detail

/// A view with an extent and a stride for each axis. It owns nothing. Axes are in NumPy's order: `(row, column)`.
/// A launch passes a buffer as one through `ls::shaped`.
template <class T, int Rank>
class mdspan {
  static_assert(Rank >= 1, "ls::mdspan: the rank is at least 1");
  using axes = detail::per_axis<Rank>;

public:
  using element_type = T;

  constexpr mdspan() = default;

  /// Strides count elements, and may be zero or negative.
  LS_FN constexpr mdspan(T* data, axes extents, axes strides) : data_(data), extents_(extents), strides_(strides) {}

  /// Dense, with the last index fastest.
  LS_FN constexpr mdspan(T* data, axes extents) : data_(data), extents_(extents) {
    index_t stride = 1;
    for (int axis = Rank - 1; axis >= 0; --axis) {
      strides_.at[axis] = stride;
      stride *= extents.at[axis];
    }
  }

  /// The same over the start of a span, such as `shared_memory()`. Checks that the span is long enough.
  LS_FN mdspan(span<T> elements, axes extents, detail::call_site site = detail::call_site::here())
      : mdspan(elements.data(), extents) {
    if (size() > elements.size()) {
      detail::send_failure(site, "ls::mdspan: the shape has {} elements, but the span only {}", size(),
                           elements.size());
    }
  }

  /// Of a built-in array, such as one marked `LS_SHARED`.
  template <index_t Rows, index_t Columns>
    requires(Rank == 2)
  LS_FN mdspan(T (&elements)[Rows][Columns]) : mdspan(reinterpret_cast<T*>(&elements), {Rows, Columns}) {}
  template <index_t Planes, index_t Rows, index_t Columns>
    requires(Rank == 3)
  LS_FN mdspan(T (&elements)[Planes][Rows][Columns])
      : mdspan(reinterpret_cast<T*>(&elements), {Planes, Rows, Columns}) {}

  template <class Mutable>
    requires detail::one_of<T, const Mutable> && (!detail::one_of<T, Mutable>)
  LS_FN constexpr mdspan(const mdspan<Mutable, Rank>& other) : mdspan(other.data_, other.extents_, other.strides_) {}

  template <detail::integer... I>
  [[nodiscard]] LS_FN constexpr T& operator()(I... indices) const {
    static_assert(sizeof...(I) == Rank, "ls::mdspan: give one index for each axis");
    const axes index{indices...};
    index_t offset = 0;
    for (int axis = 0; axis < Rank; ++axis) offset += offset_along(axis, index.at[axis]);
    return data_[offset];
  }

  /// Fixes the first index: a row of a matrix, or an element of a row.
  [[nodiscard]] LS_FN constexpr decltype(auto) operator[](index_t index) const {
    if constexpr (Rank == 1) {
      return (*this)(index);
    } else {
      return slice(0, index);
    }
  }

  [[nodiscard]] LS_FN static constexpr int rank() { return Rank; }
  [[nodiscard]] LS_FN constexpr T* data() const { return data_; }
  [[nodiscard]] LS_FN constexpr index_t extent(int axis) const {
    return lockstep::max(extents_.at[detail::checked_index(axis, Rank)], 0);
  }
  [[nodiscard]] LS_FN constexpr index_t stride(int axis) const {
    return strides_.at[detail::checked_index(axis, Rank)];
  }

  [[nodiscard]] LS_FN constexpr index_t size() const {
    index_t count = 1;
    for (int axis = 0; axis < Rank; ++axis) count *= extent(axis);
    return count;
  }

  /// Whether there is such an element: the test for the edge of a grid, a tile or a stencil.
  template <detail::integer... I>
  [[nodiscard]] LS_FN constexpr bool contains(I... indices) const {
    static_assert(sizeof...(I) == Rank, "ls::mdspan: give one index for each axis");
    const axes index{indices...};
#ifdef LS_DETAIL_ON_GPU
    bool inside = true;
    for (int axis = 0; axis < Rank; ++axis) inside &= index.at[axis] >= 0 && index.at[axis] < extents_.at[axis];
    return inside;
#else
    // The other axes only set a bound for the last, without a branch, so that GCC can split a CPU's loop over threads
    // at that bound and vectorise it.
    constexpr int last = Rank - 1;
    index_t margins = 0;  // negative if any is
    for (int axis = 0; axis != last; ++axis) margins |= index.at[axis] | (extents_.at[axis] - 1 - index.at[axis]);
    return index.at[last] >= 0 && index.at[last] < (extents_.at[last] & ~(margins >> 63));
#endif
  }

  /// The box that starts at `first`, which is not negative. It stops at this view's far edges, so it may be empty.
  [[nodiscard]] LS_FN constexpr mdspan subview(axes first, axes extents) const {
    mdspan part = *this;
    for (int axis = 0; axis < Rank; ++axis) {
      part.data_ += first.at[axis] * strides_.at[axis];
      part.extents_.at[axis] = lockstep::min(extents.at[axis], extents_.at[axis] - first.at[axis]);
      if (first.at[axis] < 0) detail::checked_index(first.at[axis], extent(axis));
    }
    return part;
  }

  /// Cuts the view into tiles of these extents, and gives tile number `which`. Those at the far edges may be smaller.
  [[nodiscard]] LS_FN constexpr mdspan tile(axes extents, axes which) const {
    for (int axis = 0; axis < Rank; ++axis) which.at[axis] *= extents.at[axis];
    return subview(which, extents);
  }

  /// Fixes the index of one axis: `slice(1, j)` is column j of a matrix.
  [[nodiscard]] LS_FN constexpr auto slice(int axis, index_t index) const
    requires(Rank > 1)
  {
    mdspan<T, Rank - 1> rest;
    rest.data_ = data_ + offset_along(axis, index);
    for (int kept = 0; kept < Rank - 1; ++kept) {
      rest.extents_.at[kept] = extents_.at[kept < axis ? kept : kept + 1];
      rest.strides_.at[kept] = strides_.at[kept < axis ? kept : kept + 1];
    }
    return rest;
  }

  /// With the axes in reverse order.
  [[nodiscard]] LS_FN constexpr mdspan transposed() const {
    mdspan turned = *this;
    for (int axis = 0; axis < Rank; ++axis) {
      turned.extents_.at[axis] = extents_.at[Rank - 1 - axis];
      turned.strides_.at[axis] = strides_.at[Rank - 1 - axis];
    }
    return turned;
  }

private:
  template <class, int>
  friend class mdspan;

  [[nodiscard]] LS_FN constexpr index_t offset_along(int axis, index_t index) const {
    return detail::checked_index(index, extent(axis)) * stride(axis);
  }

  T* data_ = nullptr;
  axes extents_{};  // negative for a tile past the edge: clamping them here would slow a loop over tiles
  axes strides_{};
};

template <class T, index_t Rows, index_t Columns>
mdspan(T (&)[Rows][Columns]) -> mdspan<T, 2>;
template <class T, index_t Planes, index_t Rows, index_t Columns>
mdspan(T (&)[Planes][Rows][Columns]) -> mdspan<T, 3>;

}  // namespace lockstep
