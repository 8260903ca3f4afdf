// Times work for the profile, between two events of its stream. Nothing waits for them until much later.
#pragma once

#include <lockstep/profile.hpp>

#include "runtime/profile/instrumentation.hpp"

#include <memory>
#include <string>

namespace lockstep::runtime {

enum class direction : std::uint8_t { none, to_device, to_host };

/// One launch or copy.
struct work {
  std::string name;
  work_kind kind = work_kind::kernel;
  double bytes = 0;
  double operations = 0;
  double wide_operations = 0;  ///< those among them in float64
  runtime::direction direction = direction::none;
};

[[nodiscard]] work copy_of(std::size_t bytes, direction way);

/// Times what this thread gives the stream while it lives, as one piece. It also is an NVTX range.
class timer {
public:
  /// Does nothing unless `profiling()`. `describe` returns the `work`.
  template <class Describe>
  timer(stream& on, const std::string& device_id, const Describe& describe) {
    if (maybe_instrumented() && profiling()) [[unlikely]] {
      start(on, device_id, describe());
    }
  }
  timer(const timer&) = delete;
  timer& operator=(const timer&) = delete;
  ~timer() {
    if (running_ != nullptr) [[unlikely]] {
      stop();
    }
  }

private:
  struct state;
  void start(stream& on, const std::string& device_id, work what);
  void stop() noexcept;

  state* running_ = nullptr;
};

/// A timer for a copy.
[[nodiscard]] inline timer time_copy(stream& on, const std::string& device_id, std::size_t bytes, direction way) {
  return {on, device_id, [=] { return copy_of(bytes, way); }};
}

}  // namespace lockstep::runtime
