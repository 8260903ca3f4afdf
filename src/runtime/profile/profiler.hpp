// Collects timed work, and adds it up for the profile.
#pragma once

#include <lockstep/profile.hpp>

#include "runtime/backend.hpp"

#include <map>

namespace lockstep::runtime {

enum class direction : std::uint8_t { none, to_device, to_host };

/// A shape as it stands in a name.
struct shape_text {
  std::string text{};
  std::int64_t elements = 0;
};

/// One launch or copy.
struct work {
  std::string name;
  work_kind kind = work_kind::kernel;
  double bytes = 0;
  double operations = 0;
  double wide_operations = 0;  ///< those among them in float64
  runtime::direction direction = direction::none;
  shape_text shape{};  ///< work whose names differ only in this shares a row
};

[[nodiscard]] work copy_of(std::size_t bytes, direction way);

struct timed_work {
  std::string device;
  work what;
  std::shared_ptr<event> start, end;
};

/// May wait for work that was recorded hundreds of items ago.
void record_work(timed_work item);

/// One run of a compiler, or one hit in the cache folder.
void record_compile(double seconds, bool was_on_disk);

struct device_sums {
  struct total {
    std::int64_t calls = 0;
    double seconds = 0, bytes = 0, operations = 0, wide_operations = 0;
  };
  struct row : total {
    std::size_t shape_at = 0;  ///< where the shapes belong in its name
    shape_text smallest, largest;
  };
  /// Copies between the host and the device that have one direction and size.
  struct repeated_copy {
    std::int64_t copies = 0;          ///< with little work since the one before
    std::int64_t after_launches = 0;  ///< those among them with some
    total launches_at_last;
  };

  std::map<std::pair<work_kind, std::string>, row> rows;  ///< by their names without the shape
  std::map<std::pair<direction, std::size_t>, repeated_copy> repeated_copies;
  total launches;
  total small_launches;  ///< of work that a CPU would have done before a GPU had begun
};

struct sums {
  std::map<std::string, device_sums> devices;
  std::int64_t compiles = 0, disk_cache_hits = 0;
  double compile_seconds = 0;
};

/// Waits for all recorded work.
[[nodiscard]] sums final_sums();

/// The entries, their shares of the limit and the warnings.
[[nodiscard]] profile_report report_on(const sums& all);

}  // namespace lockstep::runtime
