// An array, or a view of one, as the argument of a kernel.
#pragma once

#include <lockstep/detail/launch.hpp>
#include <lockstep/dtype.hpp>
#include <lockstep/kernel/mdspan.hpp>

namespace lockstep {

class array;
class view;

namespace detail {

/// What a kernel's parameter wants. `rank` is 0 for a span, which takes any shape whose elements lie side by side.
struct array_parameter {
  dtype type;
  int rank;
  bool writes;
};

/// Computes the array, tells the launch that the kernel uses it, and returns the address of its first element. Fills
/// in an extent and a stride for each axis, or the size for a span.
[[nodiscard]] void* lend_array(launch_context& launch, const array& argument, array_parameter wanted, index_t* extents,
                               index_t* strides);

template <>
struct kernel_argument<array> {
  template <class Parameter>
  static Parameter pass(launch_context& launch, const array& argument) {
    constexpr int rank = rank_of<Parameter>;
    static_assert(rank >= 0, "queue.launch: a kernel takes an ls::array as an ls::span or an ls::mdspan");
    if constexpr (rank >= 0) {
      using T = typename Parameter::element_type;
      static_assert(element<std::remove_const_t<T>>,
                    "queue.launch: the elements of an ls::array are numbers; pass structs in an ls::buffer");
      per_axis<rank == 0 ? 1 : rank> extents{}, strides{};
      const array_parameter wanted{dtype_of<std::remove_const_t<T>>, rank, !std::is_const_v<T>};
      T* const first = static_cast<T*>(lend_array(launch, argument, wanted, extents.at, strides.at));
      if constexpr (rank == 0) {
        return {first, extents.at[0]};
      } else {
        return {first, extents, strides};
      }
    } else {
      __builtin_unreachable();
    }
  }
};

template <>
struct kernel_argument<view> : kernel_argument<array> {};

}  // namespace detail
}  // namespace lockstep
