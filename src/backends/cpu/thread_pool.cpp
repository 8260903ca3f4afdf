#include "backends/cpu/thread_pool.hpp"

#include <lockstep/error.hpp>

#include "backends/cpu/spin.hpp"
#include "os/threads.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <system_error>

namespace lockstep::cpu {

std::shared_ptr<thread_pool> thread_pool::start(int threads, duties what) {
  auto started = std::make_shared<thread_pool>(threads - 1, what);
  try {
    std::thread{&thread_pool::run_reserve, started}.detach();
    for (int worker = 1; worker < threads; ++worker) std::thread{&thread_pool::run_worker, started, worker}.detach();
  } catch (const std::system_error& problem) {
    started->dismiss();
    throw device_error(
        fmt::format("cpu: cannot start {} threads: {}; lower LOCKSTEP_THREADS", threads, problem.what()));
  }
  return started;
}

void thread_pool::call(std::int64_t wanted) {
  int before = calls_.load();
  int now = 0;
  do {
    now = static_cast<int>(std::min<std::int64_t>(before + std::min<std::int64_t>(wanted, workers_), workers_));
  } while (now > before && !calls_.compare_exchange_weak(before, now));

  const int to_wake = std::min(now - before, now - spinning_.load());
  const int asleep = sleeping_.load();
  if ((to_wake <= 0 || asleep == 0) && !reserve_sleeping_) return;
  {
    const std::scoped_lock lock{mutex_};  // whoever is about to sleep has now done so
    if (reserve_sleeping_.exchange(false)) reserve_bell_.notify_one();
  }
  if (to_wake >= asleep) {
    workers_bell_.notify_all();
  } else {
    for (int woken = 0; woken < to_wake; ++woken) workers_bell_.notify_one();
  }
}

void thread_pool::dismiss() {
  const std::scoped_lock lock{mutex_};
  dismissed_ = true;
  workers_bell_.notify_all();
  reserve_bell_.notify_all();
}

bool thread_pool::answer_call() {
  int open = calls_.load();
  while (open > 0) {
    if (calls_.compare_exchange_weak(open, open - 1)) return true;
  }
  return false;
}

void thread_pool::run_worker(int seat) {
  os::become_worker_thread();
  const auto summoned = [this] { return dismissed_ || answer_call(); };
  for (;;) {
    ++spinning_;
    const bool soon = spin_until(summoned, spin_time);
    --spinning_;
    if (!soon) {
      std::unique_lock lock{mutex_};
      ++sleeping_;
      workers_bell_.wait(lock, summoned);
      --sleeping_;
    }
    if (dismissed_) return;
    duties_.work(seat);
  }
}

void thread_pool::run_reserve() {
  os::become_worker_thread();
  constexpr int ticks_before_sleep = 50;
  for (int idle_ticks = 0; !dismissed_;) {
    std::this_thread::sleep_for(std::chrono::milliseconds{1});
    // Raised before the last look, so that a job which that look misses rings the bell.
    if (idle_ticks >= ticks_before_sleep) reserve_sleeping_ = true;
    if (duties_.stand_in()) {
      idle_ticks = 0;
      reserve_sleeping_ = false;
    } else if (++idle_ticks > ticks_before_sleep) {
      std::unique_lock lock{mutex_};
      reserve_bell_.wait(lock, [this] { return dismissed_ || !reserve_sleeping_; });
      idle_ticks = 0;
    }
  }
}

}  // namespace lockstep::cpu
