// What some devices lack. Work that needs it is refused, since its result would differ from that of other devices.
#pragma once

#include <lockstep/settings.hpp>

#include <cstdint>
#include <string>
#include <vector>

namespace lockstep::runtime {

/// A set of them is their bits.
enum ability : std::uint8_t {
  float64_arithmetic = 1,
  float32_subnormals = 2,
  rounded_float32_division = 4,  ///< and square root
  wide_atomics = 8,
  // These only choose among algorithms, so users are not told of them.
  float_atomics = 16,
  forward_progress = 32,  ///< a block may wait for one that started before it
};

/// For `device_properties::lacks`.
[[nodiscard]] std::vector<std::string> names_of_abilities(unsigned set);

/// Throws `device_error` if the two sets meet. Fast mode lets float32 be inexact.
void require_abilities(unsigned needed, unsigned lacking, math_mode mode);

}  // namespace lockstep::runtime
