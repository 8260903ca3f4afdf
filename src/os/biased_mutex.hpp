// A mutex that costs the first thread to use it no atomic instruction, until a second thread comes.
//
// Those instructions wait for all earlier stores, which makes a plain mutex a good part of recording an operation.
// The first thread only raises a flag. The second one pays instead: it makes the kernel run a memory barrier on every
// core, waits for the flag to fall, and from then on all threads use the plain mutex.
#pragma once

#include <atomic>
#include <mutex>

namespace lockstep::os {

class biased_mutex {
public:
  /// `thread` is any address that belongs to the calling thread alone.
  void lock(const void* thread) {
    if (favoured_.load(std::memory_order_relaxed) == thread) [[likely]] {
      inside_.store(true, std::memory_order_relaxed);
      std::atomic_signal_fence(std::memory_order_seq_cst);  // the other half is the barrier in `lock_plainly`
      if (favoured_.load(std::memory_order_acquire) == thread) [[likely]]
        return;
      inside_.store(false, std::memory_order_release);
    }
    lock_plainly(thread);
  }

  void unlock() {
    if (held_plainly_) [[unlikely]] {
      held_plainly_ = false;
      return plain_.unlock();
    }
    inside_.store(false, std::memory_order_release);
  }

private:
  void lock_plainly(const void* thread);

  std::atomic<const void*> favoured_{nullptr};
  std::atomic<bool> inside_{false};  ///< whether the favoured thread holds it
  std::mutex plain_;
  bool held_plainly_ = false;
  bool used_ = false;
};

}  // namespace lockstep::os
