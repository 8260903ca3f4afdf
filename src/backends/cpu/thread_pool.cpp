#include "backends/cpu/thread_pool.hpp"

#include <lockstep/error.hpp>

#include "backends/cpu/spin.hpp"
#include "os/threads.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <system_error>

namespace lockstep::cpu {

std::shared_ptr<thread_pool> thread_pool::start(int threads, callbacks what) {
  auto started = std::make_shared<thread_pool>(threads - 1, what);
  try {
    std::thread{&thread_pool::run_backup, started}.detach();
    for (int worker = 1; worker < threads; ++worker) std::thread{&thread_pool::run_worker, started, worker}.detach();
  } catch (const std::system_error& problem) {
    started->stop();
    throw device_error(
        fmt::format("cpu: cannot start {} threads: {}; lower LOCKSTEP_THREADS", threads, problem.what()));
  }
  return started;
}

void thread_pool::request_workers(std::int64_t wanted) {
  int before = requests_.load();
  int now = 0;
  do {
    now = static_cast<int>(std::min<std::int64_t>(before + std::min<std::int64_t>(wanted, workers_), workers_));
  } while (now > before && !requests_.compare_exchange_weak(before, now));

  const int to_wake = std::min(now - before, now - spinning_.load());
  const int asleep = sleeping_.load();
  if ((to_wake <= 0 || asleep == 0) && !backup_sleeping_) return;
  {
    const std::scoped_lock lock{mutex_};  // whoever is about to sleep has now done so
    if (backup_sleeping_.exchange(false)) wake_backup_.notify_one();
  }
  if (to_wake >= asleep) {
    wake_workers_.notify_all();
  } else {
    for (int woken = 0; woken < to_wake; ++woken) wake_workers_.notify_one();
  }
}

void thread_pool::stop() {
  const std::scoped_lock lock{mutex_};
  stopped_ = true;
  wake_workers_.notify_all();
  wake_backup_.notify_all();
}

bool thread_pool::take_request() {
  int open = requests_.load();
  while (open > 0) {
    if (requests_.compare_exchange_weak(open, open - 1)) return true;
  }
  return false;
}

void thread_pool::run_worker(int slot) {
  os::become_worker_thread();
  const auto is_wanted = [this] { return stopped_ || take_request(); };
  for (;;) {
    ++spinning_;
    const bool soon = spin_until(is_wanted, spin_time);
    --spinning_;
    if (!soon) {
      std::unique_lock lock{mutex_};
      ++sleeping_;
      wake_workers_.wait(lock, is_wanted);
      --sleeping_;
    }
    if (stopped_) return;
    callbacks_.work(slot);
  }
}

void thread_pool::run_backup() {
  os::become_worker_thread();
  constexpr int ticks_before_sleep = 50;
  for (int idle_ticks = 0; !stopped_;) {
    std::this_thread::sleep_for(std::chrono::milliseconds{1});
    // Set before the last check for work, so that a job which that check misses notifies this thread.
    if (idle_ticks >= ticks_before_sleep) backup_sleeping_ = true;
    if (callbacks_.work_in_spare_slot()) {
      idle_ticks = 0;
      backup_sleeping_ = false;
    } else if (++idle_ticks > ticks_before_sleep) {
      std::unique_lock lock{mutex_};
      wake_backup_.wait(lock, [this] { return stopped_ || !backup_sleeping_; });
      idle_ticks = 0;
    }
  }
}

}  // namespace lockstep::cpu
