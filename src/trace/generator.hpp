// What a random generator's handle points to.
#pragma once

#include <lockstep/device.hpp>

#include <memory>
#include <optional>

namespace lockstep::detail {

/// The recorder's lock covers `seed` and `draws`.
struct generator_state {
  std::uint64_t seed;
  std::optional<device> on;
  std::uint64_t birth;  ///< as an array's
  std::uint64_t draws = 0;

  /// Some rows of another generator's arrays. Past either end they wrap.
  struct part {
    std::shared_ptr<generator_state> of;
    std::int64_t first, count, total;
  };
  std::optional<part> rows{};  ///< if set, nothing else here counts
};

}  // namespace lockstep::detail
