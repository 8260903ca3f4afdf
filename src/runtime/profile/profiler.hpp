// The sums behind the profile.
#pragma once

#include "runtime/profile/timer.hpp"

#include <map>

namespace lockstep::runtime {

struct timed_work {
  std::string device;
  work what;
  std::shared_ptr<event> start, end;
};

/// May wait for work that was entered hundreds of pieces ago.
void enter(timed_work piece);

/// A compiler has run for this long, or the cache folder has spared that.
void enter_compile(double seconds, bool was_on_disk);

struct device_sums {
  struct total {
    std::int64_t calls = 0;
    double seconds = 0, bytes = 0, operations = 0, wide_operations = 0;
  };
  /// Copies between the host and the device that have one direction and size.
  struct habit {
    std::int64_t copies = 0;          ///< with little work since the one before
    std::int64_t after_launches = 0;  ///< those among them with some
    total launches_at_last;
  };

  std::map<std::pair<work_kind, std::string>, total> totals;
  std::map<std::pair<direction, std::size_t>, habit> habits;
  total launches;
  total slight_launches;  ///< of work that a CPU would have done before a GPU had begun
};

struct sums {
  std::map<std::string, device_sums> devices;
  std::int64_t compiles = 0, disk_cache_hits = 0;
  double compile_seconds = 0;
};

/// Waits for all that was entered.
[[nodiscard]] sums settled_sums();

/// The entries, their shares of the limit and the warnings.
[[nodiscard]] profile_report report_on(const sums& all);

}  // namespace lockstep::runtime
