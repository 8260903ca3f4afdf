// Where the time goes: each kernel's time, bytes and operations, and ranges for NVIDIA's Nsight.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace lockstep {

/// `LOCKSTEP_PROFILE` (0 or 1): whether launches and copies are timed. If it is on when the program ends, the profile
/// goes to standard error.
[[nodiscard]] bool get_profile();
void set_profile(bool on);

enum class work_kind : std::uint8_t {
  kernel,       ///< one of the program's own
  fused,        ///< generated from array operations
  routine,      ///< a sort, a scan, a scatter or a call of a library
  interpreted,  ///< array operations that were not compiled
  copy,
};

/// All the runs of one piece of work on one device.
struct profile_entry {
  std::string name;
  std::string device;
  work_kind kind = work_kind::kernel;
  std::int64_t calls = 0;
  double seconds = 0;     ///< by the device's clock
  double bytes = 0;       ///< each element counts once a call; for a kernel, all that its spans reach
  double operations = 0;  ///< roughly, in machine instructions on one element; 0 if they are not known
  /// The time that the device would need for these bytes or these operations, whichever is longer, over `seconds`.
  /// 0 if that is not known.
  double share_of_limit = 0;
  bool bound_by_memory = true;  ///< whether the bytes take the longer
};

struct profile_report {
  std::vector<profile_entry> entries;  ///< the longest first
  std::int64_t compiles = 0;
  std::int64_t disk_cache_hits = 0;
  double compile_seconds = 0;
  std::vector<std::string> warnings;  ///< each with its remedy
};

/// What has been timed so far. Computes this thread's pending arrays, and waits for the timed work.
[[nodiscard]] profile_report profile();
void reset_profile();

/// The table that is printed at exit.
[[nodiscard]] std::string to_string(const profile_report& report);

/// Begin and end a named stretch of this thread's work, for a tool that listens to NVTX. Each first submits the
/// thread's pending arrays, so that their launches fall on the right side. Without such a tool they do nothing.
void push_range(std::string_view name);
void pop_range() noexcept;

/// A range for as long as it lives.
class named_range {
public:
  explicit named_range(std::string_view name) { push_range(name); }
  named_range(const named_range&) = delete;
  named_range& operator=(const named_range&) = delete;
  ~named_range() { pop_range(); }
};

}  // namespace lockstep
