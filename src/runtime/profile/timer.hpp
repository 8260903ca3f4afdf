// Times work for the profile, between two events of its stream. Nothing waits for them until much later.
#pragma once

#include "runtime/profile/instrumentation.hpp"
#include "runtime/profile/profiler.hpp"

namespace lockstep::runtime {

/// Times, as one item, all that this thread submits to the stream during its lifetime. It is also an NVTX range.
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
