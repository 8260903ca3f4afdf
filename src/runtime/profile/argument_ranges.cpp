#include "runtime/profile/argument_ranges.hpp"

#include <cstring>

namespace lockstep::runtime {

std::vector<argument_range> views_of(const kernel_launch& launch) {
  std::vector<argument_range> views;
  for (std::size_t k = 0; k < launch.code->parameters.size(); ++k) {
    const detail::parameter_form& form = launch.code->parameters[k];
    if (form.rank < 0) continue;
    // An address, and then a span's size, or an mdspan's extents and strides.
    std::byte* address = nullptr;
    std::vector<index_t> words(form.bytes / sizeof(index_t) - 1);
    std::memcpy(static_cast<void*>(&address), launch.arguments[k], sizeof address);
    std::memcpy(words.data(), static_cast<const std::byte*>(launch.arguments[k]) + sizeof address,
                form.bytes - sizeof address);
    if (form.rank == 0) words.push_back(1);

    const std::size_t rank = words.size() / 2;
    const auto each = static_cast<index_t>(form.element.bytes);
    index_t low = 0, high = 0;
    double used = address != nullptr ? static_cast<double>(each) : 0;
    for (std::size_t axis = 0; axis < rank; ++axis) {
      const index_t extent = words[axis], stride = words[rank + axis];
      used *= extent <= 0 ? 0 : stride == 0 ? 1 : static_cast<double>(extent);
      (stride < 0 ? low : high) += (extent - 1) * stride;
    }
    if (used > 0)
      views.push_back(
          {k, 0, address, address + low * each, address + (high + 1) * each, used, form.writes, form.element});
  }
  return views;
}

}  // namespace lockstep::runtime
