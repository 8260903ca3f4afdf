// Passes a buffer to a kernel as an mdspan: `queue.launch<blur>(config, ls::shaped(pixels, height, width))`.
#pragma once

#include <lockstep/detail/launch.hpp>
#include <lockstep/kernel/mdspan.hpp>

namespace lockstep {

/// A buffer and the extents to see it with. It shares the buffer's elements, and can be kept for many launches.
template <class T, int Rank>
class shaped_buffer {
private:
  friend struct detail::access;
  friend struct detail::kernel_argument<shaped_buffer>;
  shaped_buffer(buffer<T> elements, detail::per_axis<Rank> extents)
      : elements_(std::move(elements)), extents_(extents) {}

  buffer<T> elements_;
  detail::per_axis<Rank> extents_;
};

namespace detail {

void check_buffer_shape(std::initializer_list<index_t> extents, index_t size);

template <class T, int Rank>
struct kernel_argument<shaped_buffer<T, Rank>> {
  template <class Parameter>
  static Parameter pass(launch_context& launch, const shaped_buffer<T, Rank>& argument) {
    constexpr bool matches = one_of<Parameter, mdspan<T, Rank>, mdspan<const T, Rank>>;
    static_assert(matches,
                  "queue.launch: a kernel takes ls::shaped(buffer, ...) as an ls::mdspan of the buffer's element type, "
                  "with one axis for each extent");
    if constexpr (matches) {
      using elements = span<typename Parameter::element_type>;
      return {kernel_argument<buffer<T>>::template pass<elements>(launch, argument.elements_).data(),
              argument.extents_};
    } else {
      __builtin_unreachable();
    }
  }
};

}  // namespace detail

/// The last index is fastest. Throws `value_error` unless the extents multiply to the buffer's size.
template <class T, detail::integer... Extents>
[[nodiscard]] shaped_buffer<T, sizeof...(Extents)> shaped(const buffer<T>& elements, Extents... extents) {
  detail::check_buffer_shape({static_cast<index_t>(extents)...}, elements.size());
  return detail::access::make<shaped_buffer<T, sizeof...(Extents)>>(elements,
                                                                    detail::per_axis<sizeof...(Extents)>{extents...});
}

}  // namespace lockstep
