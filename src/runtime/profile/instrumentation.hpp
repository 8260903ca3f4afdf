// The switches of the profiler and the verifier. While both are off, a launch pays one load for them.
#pragma once

#include "runtime/backend.hpp"

#include <atomic>

namespace lockstep::runtime {

/// A bit for each switch that is on, or whose variable has not been read yet.
extern constinit std::atomic<unsigned> instrumentation_bits;

[[nodiscard]] inline bool maybe_instrumented() { return instrumentation_bits.load(std::memory_order_relaxed) != 0; }

/// Whether what this thread submits now should be timed.
[[nodiscard]] bool profiling();

/// The device that repeats the work of `first`, or null.
[[nodiscard]] device* second_device(device& first);

/// While it lives, this thread's work is not timed on its own.
class untimed {
public:
  untimed();
  untimed(const untimed&) = delete;
  untimed& operator=(const untimed&) = delete;
  ~untimed();
};

/// While it lives, this thread's work repeats what another device has done: it is not timed, and prints nothing.
class repetition : untimed {
public:
  repetition();
  ~repetition();

  [[nodiscard]] static bool is_active();
};

}  // namespace lockstep::runtime
