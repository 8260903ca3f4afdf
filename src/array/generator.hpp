// What a random generator's handle points to.
#pragma once

#include <lockstep/array/random.hpp>

/// The recorder's lock covers `draws`.
struct lockstep::detail::generator_state {
  std::uint64_t seed;
  std::optional<device> on;
  std::uint64_t birth;  ///< as an array's
  std::uint64_t draws = 0;
};
