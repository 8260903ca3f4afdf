// The threads of the pool, and how they sleep and wake.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>

namespace lockstep::cpu {

/// Long enough to bridge the host's work between two launches.
inline constexpr std::chrono::microseconds spin_time{400};

class thread_pool {
public:
  struct duties {
    void (*work)(int seat);  ///< a worker's, numbered from 1, when it is called: returns when nothing is left
    bool (*stand_in)();      ///< the reserve's, at each tick: false if no work is pending
  };

  /// Starts `threads - 1` workers and the reserve. Throws `device_error`.
  [[nodiscard]] static std::shared_ptr<thread_pool> start(int threads, duties what);

  [[nodiscard]] int threads() const { return workers_ + 1; }
  /// Sends up to this many workers to work, waking no more of them than it must.
  void call(std::int64_t wanted);
  /// The threads end when they next have nothing to do.
  void dismiss();

  thread_pool(int workers, duties what) : workers_(workers), duties_(what) {}

private:
  bool answer_call();
  void run_worker(int seat);
  void run_reserve();

  int workers_;
  duties duties_;

  alignas(64) std::atomic<int> calls_{0};
  std::atomic<bool> dismissed_{false};
  alignas(64) std::atomic<int> spinning_{0};
  std::atomic<int> sleeping_{0};
  std::atomic<bool> reserve_sleeping_{false};
  std::mutex mutex_;
  std::condition_variable workers_bell_;
  std::condition_variable reserve_bell_;
};

}  // namespace lockstep::cpu
