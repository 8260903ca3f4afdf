// What the library says on standard error.
#pragma once

#include <atomic>
#include <cstddef>
#include <string>
#include <string_view>

namespace lockstep::runtime {

/// A bit for each topic of `LOCKSTEP_DUMP`. All are set until the variable has been read.
extern constinit std::atomic<int> dump_setting;

[[nodiscard]] inline bool maybe_dumping() { return dump_setting.load(std::memory_order_relaxed) != 0; }

/// Whether `LOCKSTEP_DUMP` lists "ir", "plan", "source" or "ptx". The kernel cache dumps the last two itself.
[[nodiscard]] bool dumping(std::string_view topic);

/// Writes "lockstep: warning: TEXT", unless this process has written the same text before.
void warn_once(std::string_view text);

/// At exit, for an error that no wait has thrown.
void warn_unseen_failure(std::string_view what);

/// "640 bytes", "1.50 GiB".
[[nodiscard]] std::string size_text(std::size_t bytes);

/// "12.3 us", "1.50 s".
[[nodiscard]] std::string time_text(double seconds);

}  // namespace lockstep::runtime
