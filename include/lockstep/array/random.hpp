// Random arrays from Philox4x32-10. An element depends only on the seed, on how many draws came before, and on its
// position in C order, so it is the same on every device. The numbers are not NumPy's.
#pragma once

#include <lockstep/array/handle.hpp>

#include <memory>

namespace lockstep {

namespace detail {
struct generator_state;
}

namespace random {

/// A handle: its copies share one stream. A dtype is float32 or float64.
class generator {
public:
  /// Uniform in [0, 1).
  [[nodiscard]] array random(const shape& extents, dtype type = float64) const;
  /// `low + (high - low) * random()`.
  [[nodiscard]] array uniform(double low, double high, const shape& extents, dtype type = float64) const;
  [[nodiscard]] array standard_normal(const shape& extents, dtype type = float64) const;
  /// `mean + deviation * standard_normal()`.
  [[nodiscard]] array normal(double mean, double deviation, const shape& extents, dtype type = float64) const;

private:
  friend struct detail::access;
  explicit generator(std::shared_ptr<detail::generator_state> state) : state_(std::move(state)) {}

  std::shared_ptr<detail::generator_state> state_;
};

/// Without a device, each draw is made on the default device of that moment.
[[nodiscard]] generator default_rng(std::uint64_t seed, std::optional<device> on = {});

}  // namespace random
}  // namespace lockstep
