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

/// The device still has this many pieces to work on while the host waits for as many older ones.
constexpr std::size_t batch = 256;
/// Bounds the memory of a program whose shapes keep changing.
constexpr std::size_t most_rows = 4096;
/// A copy after this many seconds of work, as for a progress bar, costs next to nothing.
constexpr double long_work = 10e-3;

struct ledger {
  os::process_mutex mutex;
  std::vector<timed_work> pending;
  sums all;
  std::set<std::string> seen_devices;
  bool printed = false;

  ledger() {
    os::in_forked_child([] {
      // The parent's events cannot be touched in a child, even to destroy them.
      os::immortal<std::vector<std::vector<timed_work>>>().push_back(std::exchange(os::immortal<ledger>().pending, {}));
      os::immortal<ledger>().all = {};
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

void add(device_sums& sums, const work& what, double seconds) {
  const bool has_row = sums.totals.size() < most_rows || sums.totals.contains({what.kind, what.name});
  add(sums.totals[{what.kind, has_row ? what.name : "others"}], what, seconds);

  if (what.kind != work_kind::copy) {
    add(sums.launches, what, seconds);
    // One core does this much in about the 20 us that it takes to start a GPU and hear from it.
    if (what.bytes < 256e3 && what.operations < 1e6 && seconds < 20e-6) add(sums.slight_launches, what, seconds);
  }
  const std::pair kind{what.direction, static_cast<std::size_t>(what.bytes)};
  if (what.direction != direction::none && (sums.habits.size() < most_rows || sums.habits.contains(kind))) {
    device_sums::habit& same = sums.habits[kind];
    const device_sums::total before = std::exchange(same.launches_at_last, sums.launches);
    if (sums.launches.seconds - before.seconds > long_work) return;
    ++same.copies;
    if (sums.launches.calls != before.calls) ++same.after_launches;
  }
}

/// Takes all but the latest `kept` pieces, and adds them to the sums.
void settle(std::size_t kept) {
  auto& book = os::immortal<ledger>();
  std::vector<timed_work> due;
  {
    const std::scoped_lock lock{book.mutex};
    const auto end = book.pending.end() - static_cast<std::ptrdiff_t>(std::min(kept, book.pending.size()));
    due.assign(std::move_iterator{book.pending.begin()}, std::move_iterator{end});
    book.pending.erase(book.pending.begin(), end);
  }
  for (const timed_work& piece : due) {
    piece.end->wait_quietly();
    try {
      const double seconds = piece.end->seconds_since(*piece.start);
      const std::scoped_lock lock{book.mutex};
      add(book.all.devices[piece.device], piece.what, seconds);
    } catch (const device_error&) {
      // The GPU is lost, and the program hears of that elsewhere.
    }
  }
}

void print_at_exit() {
  if (!get_profile() || std::exchange(os::immortal<ledger>().printed, true)) return;
  const profile_report report = report_on(settled_sums());
  std::fflush(stdout);
  if (!report.entries.empty()) std::fputs(to_string(report).c_str(), stderr);
}

}  // namespace

void enter(timed_work piece) {
  auto& book = os::immortal<ledger>();
  std::unique_lock lock{book.mutex};
  // Registered once a device has started, the handler runs before that device's driver ends.
  if (book.seen_devices.insert(piece.device).second) std::atexit(print_at_exit);
  book.pending.push_back(std::move(piece));
  if (book.pending.size() < 2 * batch) return;
  lock.unlock();
  settle(batch);
}

void enter_compile(double seconds, bool was_on_disk) {
  if (!get_profile()) return;
  auto& book = os::immortal<ledger>();
  const std::scoped_lock lock{book.mutex};
  ++(was_on_disk ? book.all.disk_cache_hits : book.all.compiles);
  book.all.compile_seconds += seconds;
}

sums settled_sums() {
  settle(0);
  auto& book = os::immortal<ledger>();
  const std::scoped_lock lock{book.mutex};
  return book.all;
}

}  // namespace runtime

profile_report profile() {
  runtime::flush_all();
  return runtime::report_on(runtime::settled_sums());
}

void reset_profile() {
  runtime::flush_all();
  runtime::settle(0);
  auto& book = os::immortal<runtime::ledger>();
  const std::scoped_lock lock{book.mutex};
  book.all = {};
}

}  // namespace lockstep
