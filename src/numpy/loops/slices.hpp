// Records a loop in as many slices as keep each of them short.
#pragma once

#include "trace/loop_trace.hpp"

namespace lockstep::arrays {

/// While it lives, a `while_loop` of this thread is known to end soon, as the library's own do. Under a watchdog it
/// then stays one launch, for which the host does not wait.
class brief_loops {
public:
  brief_loops() { ++living; }
  brief_loops(const brief_loops&) = delete;
  brief_loops& operator=(const brief_loops&) = delete;
  ~brief_loops() { --living; }

  /// What a conditional loop has in place of a number of iterations: 1 if it is brief, and otherwise 0.
  [[nodiscard]] static int mark() { return living > 0 ? 1 : 0; }

private:
  static inline constinit thread_local int living = 0;
};

/// Whether this thread's next loop on the device is launched as it is recorded, and under a watchdog.
[[nodiscard]] bool launches_under_watchdog(runtime::device& on);

/// False for a counted loop that has a space, but that `record_slices` cannot keep short.
[[nodiscard]] bool can_slice(const traced_loop& traced, runtime::device& on);

/// Returns the final state. Call it without the recorder's lock: it may wait for the device, and be interrupted.
[[nodiscard]] std::vector<array> record_slices(const char* call, traced_loop traced, std::int64_t iterations,
                                               std::vector<array> start);

}  // namespace lockstep::arrays
