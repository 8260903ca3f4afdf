// What a random generator's handle points to.
#pragma once

#include <lockstep/device.hpp>

#include <optional>

namespace lockstep::detail {

/// The recorder's lock covers `seed` and `draws`.
struct generator_state {
  std::uint64_t seed;
  std::optional<device> on;
  std::uint64_t birth;  ///< as an array's
  std::uint64_t draws = 0;
};

}  // namespace lockstep::detail
