#include "runtime/fork.hpp"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <thread>
#include <vector>

namespace lockstep::runtime {
namespace {

class fork_guard {
public:
  fork_guard() {
    pthread_atfork([] { immortal<fork_guard>().lock_all(); }, [] { immortal<fork_guard>().unlock_all(); },
                   [] {
                     ++immortal<fork_guard>().depth_;
                     immortal<fork_guard>().unlock_all();
                   });
  }

  void add(std::mutex& mutex) {
    const std::scoped_lock lock{list_mutex_};
    mutexes_.push_back(&mutex);
  }

  void remove(std::mutex& mutex) {
    const std::scoped_lock lock{list_mutex_};
    std::erase(mutexes_, &mutex);
  }

  [[nodiscard]] int depth() const { return depth_.load(std::memory_order_relaxed); }

private:
  // The mutexes have no common order, so take all or none.
  void lock_all() {
    for (;;) {
      list_mutex_.lock();
      const auto busy = std::ranges::find_if(mutexes_, [](std::mutex* mutex) { return !mutex->try_lock(); });
      if (busy == mutexes_.end()) return;
      std::for_each(mutexes_.begin(), busy, [](std::mutex* mutex) { mutex->unlock(); });
      list_mutex_.unlock();
      std::this_thread::yield();
    }
  }

  void unlock_all() {
    for (std::mutex* mutex : mutexes_) mutex->unlock();
    list_mutex_.unlock();
  }

  std::mutex list_mutex_;
  std::vector<std::mutex*> mutexes_;
  std::atomic<int> depth_{0};
};

}  // namespace

process_mutex::process_mutex() { immortal<fork_guard>().add(*this); }
process_mutex::~process_mutex() { immortal<fork_guard>().remove(*this); }

void on_fork(void (*before)(), void (*in_parent)(), void (*in_child)()) {
  static_cast<void>(immortal<fork_guard>());  // what registers first prepares last
  pthread_atfork(before, in_parent, in_child);
}

int fork_depth() { return immortal<fork_guard>().depth(); }

}  // namespace lockstep::runtime
