// Comparing what two devices have computed.
#pragma once

#include <lockstep/detail/parameter.hpp>

#include "runtime/backend.hpp"

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace lockstep::runtime {

struct difference {
  std::size_t index = 0;  ///< of the first element that differs
  std::size_t count = 0;  ///< of all that do
  std::string first, second;
};

/// Waits for the stream.
[[nodiscard]] std::vector<std::byte> fetch(stream& from, const std::byte* data, std::size_t count);

/// By bits, except that one NaN is as good as another. With a `tolerance`, floats may be that far apart.
[[nodiscard]] std::optional<difference> compare(std::span<const std::byte> first, std::span<const std::byte> second,
                                                detail::value_form element, double tolerance = 0);

/// The greatest finite magnitude among floats.
[[nodiscard]] double largest_in(std::span<const std::byte> numbers, std::size_t bytes_each);

/// "cuda:0 gives 1.5 (0x3fc00000) and cpu gives ...; 3 of 8 differ"
[[nodiscard]] std::string describe(const difference& found, std::size_t total, const device& first,
                                   const device& second);

}  // namespace lockstep::runtime
