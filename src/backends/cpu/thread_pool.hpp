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
  struct callbacks {
    void (*work)(int slot);        ///< run by a requested worker, numbered from 1, until nothing is left
    bool (*work_in_spare_slot)();  ///< run by the backup thread each millisecond; false if no work is pending
  };

  /// Starts `threads - 1` workers and the backup thread. Throws `device_error`.
  [[nodiscard]] static std::shared_ptr<thread_pool> start(int threads, callbacks what);

  [[nodiscard]] int threads() const { return workers_ + 1; }
  /// Puts up to this many workers to work, and wakes as few as it can.
  void request_workers(std::int64_t wanted);
  /// The threads end when they next have nothing to do.
  void stop();

  thread_pool(int workers, callbacks what) : workers_(workers), callbacks_(what) {}

private:
  bool take_request();
  void run_worker(int slot);
  void run_backup();

  int workers_;
  callbacks callbacks_;

  alignas(64) std::atomic<int> requests_{0};
  std::atomic<bool> stopped_{false};
  alignas(64) std::atomic<int> spinning_{0};
  std::atomic<int> sleeping_{0};
  std::atomic<bool> backup_sleeping_{false};
  std::mutex mutex_;
  std::condition_variable wake_workers_;
  std::condition_variable wake_backup_;
};

}  // namespace lockstep::cpu
