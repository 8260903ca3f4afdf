// The signals that ask for a checkpoint. Any number of checkpoints may listen at once.
#pragma once

namespace lockstep::io {

/// While one lives, SIGUSR1 is counted.
class save_requests {
public:
  save_requests();
  save_requests(const save_requests&) = delete;
  save_requests& operator=(const save_requests&) = delete;
  ~save_requests();

  [[nodiscard]] static unsigned count();
};

/// While one lives, SIGINT and SIGTERM are held back. When the last goes, a signal that came is raised again, for
/// whatever would have handled it. A second Ctrl-C, a second or more after the first, is not held.
class stop_delay {
public:
  stop_delay();
  stop_delay(const stop_delay&) = delete;
  stop_delay& operator=(const stop_delay&) = delete;
  ~stop_delay();

  /// The signal that waits, or 0.
  [[nodiscard]] static int held();
};

}  // namespace lockstep::io
