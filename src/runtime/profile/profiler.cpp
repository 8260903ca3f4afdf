#include "runtime/profile/profiler.hpp"

#include <lockstep/error.hpp>

#include "os/fork.hpp"
#include "runtime/registry.hpp"

#include <cstdio>
#include <cstdlib>
#include <set>
#include <utility>

namespace lockstep {
namespace runtime {
namespace {

/// The device still has this many items to work on while the host waits for as many older ones.
constexpr std::size_t batch = 256;
/// Bounds the memory of a program whose kernels keep changing.
constexpr std::size_t most_rows = 4096;
/// A copy after this many seconds of work, as for a progress bar, costs next to nothing.
constexpr double long_work = 10e-3;

struct profiler {
  os::process_mutex mutex;
  std::vector<timed_work> pending;
  sums all;
  std::set<std::string> seen_devices;
  bool printed = false;

  profiler() {
    os::in_forked_child([] {
      // The parent's events cannot be touched in a child, even to destroy them.
      os::immortal<std::vector<std::vector<timed_work>>>().push_back(
          std::exchange(os::immortal<profiler>().pending, {}));
      os::immortal<profiler>().all = {};
    });
  }
};

void add(device_sums::total& sum, const work& what, double seconds) {
  ++sum.calls;
  sum.seconds += seconds;
  sum.bytes += what.bytes;
  sum.operations += what.operations;
  sum.wide_operations += what.wide_operations;
}

void add_to_row(device_sums& sums, const work& what, double seconds) {
  const std::size_t shape_at = what.name.find(what.shape.text);
  const std::pair key{what.kind, std::string{what.name}.erase(shape_at, what.shape.text.size())};
  if (sums.rows.size() >= most_rows && !sums.rows.contains(key))
    return add(sums.rows[{what.kind, "others"}], what, seconds);
  device_sums::row& row = sums.rows[key];
  row.shape_at = shape_at;
  if (row.calls == 0 || what.shape.elements < row.smallest.elements) row.smallest = what.shape;
  if (row.calls == 0 || what.shape.elements >= row.largest.elements) row.largest = what.shape;
  add(row, what, seconds);
}

void add(device_sums& sums, const work& what, double seconds) {
  add_to_row(sums, what, seconds);
  if (what.kind != work_kind::copy) {
    add(sums.launches, what, seconds);
    // One core does this much in about the 20 us that it takes to launch on a GPU and wait for it.
    if (what.bytes < 256e3 && what.operations < 1e6 && seconds < 20e-6) add(sums.small_launches, what, seconds);
  }
  const std::pair kind{what.direction, static_cast<std::size_t>(what.bytes)};
  if (what.direction != direction::none &&
      (sums.repeated_copies.size() < most_rows || sums.repeated_copies.contains(kind))) {
    device_sums::repeated_copy& same = sums.repeated_copies[kind];
    const device_sums::total before = std::exchange(same.launches_at_last, sums.launches);
    if (sums.launches.seconds - before.seconds > long_work) return;
    ++same.copies;
    if (sums.launches.calls != before.calls) ++same.after_launches;
  }
}

/// Takes all but the latest `kept` items, and adds them to the sums.
void accumulate(std::size_t kept) {
  auto& state = os::immortal<profiler>();
  std::vector<timed_work> due;
  {
    const std::scoped_lock lock{state.mutex};
    const auto end = state.pending.end() - static_cast<std::ptrdiff_t>(std::min(kept, state.pending.size()));
    due.assign(std::move_iterator{state.pending.begin()}, std::move_iterator{end});
    state.pending.erase(state.pending.begin(), end);
  }
  for (const timed_work& item : due) {
    item.end->wait_quietly();
    try {
      const double seconds = item.end->seconds_since(*item.start);
      const std::scoped_lock lock{state.mutex};
      add(state.all.devices[item.device], item.what, seconds);
    } catch (const device_error&) {
      // The GPU is lost, and the program's next wait reports that.
    }
  }
}

void print_at_exit() {
  if (!get_profile() || std::exchange(os::immortal<profiler>().printed, true)) return;
  const profile_report report = report_on(final_sums());
  std::fflush(stdout);
  if (!report.entries.empty()) std::fputs(to_string(report).c_str(), stderr);
}

}  // namespace

work copy_of(std::size_t bytes, direction way) {
  const auto moved = static_cast<double>(bytes);
  // Within a device, each byte is both read and written.
  if (way == direction::none) return {.name = "copy on the device", .kind = work_kind::copy, .bytes = 2 * moved};
  const char* const name = way == direction::to_device ? "copy to the device" : "copy to the host";
  return {.name = name, .kind = work_kind::copy, .bytes = moved, .direction = way};
}

void record_work(timed_work item) {
  auto& state = os::immortal<profiler>();
  std::unique_lock lock{state.mutex};
  // Registered once a device has started, the handler runs before that device's driver ends.
  if (state.seen_devices.insert(item.device).second) std::atexit(print_at_exit);
  state.pending.push_back(std::move(item));
  if (state.pending.size() < 2 * batch) return;
  lock.unlock();
  accumulate(batch);
}

void record_compile(double seconds, bool was_on_disk) {
  if (!get_profile()) return;
  auto& state = os::immortal<profiler>();
  const std::scoped_lock lock{state.mutex};
  ++(was_on_disk ? state.all.disk_cache_hits : state.all.compiles);
  state.all.compile_seconds += seconds;
}

sums final_sums() {
  accumulate(0);
  auto& state = os::immortal<profiler>();
  const std::scoped_lock lock{state.mutex};
  return state.all;
}

}  // namespace runtime

profile_report profile() {
  runtime::flush_all();
  return runtime::report_on(runtime::final_sums());
}

void reset_profile() {
  runtime::flush_all();
  runtime::accumulate(0);
  auto& state = os::immortal<runtime::profiler>();
  const std::scoped_lock lock{state.mutex};
  state.all = {};
}

}  // namespace lockstep
