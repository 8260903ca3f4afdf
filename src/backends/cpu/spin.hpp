// Waiting without sleeping, for waits that are shorter than a wake-up.
#pragma once

#include <atomic>
#include <chrono>
#include <thread>

namespace lockstep::cpu {

/// Polls `ready` for about this long. After 20 us it yields between polls, in case the cores are oversubscribed.
template <class Ready>
bool spin_until(Ready ready, std::chrono::microseconds limit) {
  if (ready()) return true;
  const auto start = std::chrono::steady_clock::now();
  for (;;) {
    for (int poll = 0; poll < 64; ++poll) {
#if defined(__x86_64__)
      __builtin_ia32_pause();
#elif defined(__aarch64__)
      asm volatile("isb");
#endif
      if (ready()) return true;
    }
    const auto waited = std::chrono::steady_clock::now() - start;
    if (waited >= limit) return false;
    if (waited >= std::chrono::microseconds{20}) std::this_thread::yield();
  }
}

/// For sections of a few instructions that all workers enter at once, where a mutex would put them to sleep.
class spin_lock {
public:
  [[nodiscard]] bool try_lock() {
    return !taken_.load(std::memory_order_relaxed) && !taken_.exchange(true, std::memory_order_acquire);
  }
  void lock() {
    while (!spin_until([this] { return try_lock(); }, std::chrono::microseconds{200})) {
      std::this_thread::sleep_for(std::chrono::microseconds{50});
    }
  }
  void unlock() { taken_.store(false, std::memory_order_release); }
  [[nodiscard]] bool taken() const { return taken_.load(std::memory_order_relaxed); }

private:
  std::atomic<bool> taken_{false};
};

}  // namespace lockstep::cpu
