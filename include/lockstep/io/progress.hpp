// A progress bar on standard error.
#pragma once

#include <lockstep/detail/step_iterator.hpp>

#include <memory>
#include <string>

namespace lockstep {

/// Shows the steps that the default device has really done, their rate and the time left. Off a terminal it writes a
/// plain line now and then. Work that ends within half a second shows nothing.
///
///     for (const auto step : ls::progress{steps, "heat"}) { ... }
class progress {
public:
  explicit progress(std::int64_t steps, std::string label = {});
  progress(const progress&) = delete;
  progress& operator=(const progress&) = delete;
  ~progress();

  /// Says that the program has come through this many steps. It neither waits nor starts any work, so call it every
  /// step. The first call may give any number, as a resumed run does.
  void update(std::int64_t steps_done);
  /// Waits for the device, and ends the bar with the time taken.
  void finish();

  [[nodiscard]] detail::step_iterator<progress> begin() { return {this, 0}; }
  [[nodiscard]] std::int64_t end() const;

private:
  class state;
  std::unique_ptr<state> state_;
};

}  // namespace lockstep
