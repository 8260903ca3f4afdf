#include "os/fork.hpp"

#include <pthread.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <ranges>
#include <thread>
#include <utility>
#include <vector>

namespace lockstep::os {
namespace {

class fork_guard {
public:
  fork_guard() { register_handlers(); }

  /// The handlers that were registered last run first. However often this is called, ours act once in a fork.
  static void register_handlers() {
    pthread_atfork([] { immortal<fork_guard>().prepare(); }, [] { immortal<fork_guard>().finish(false); },
                   [] { immortal<fork_guard>().finish(true); });
  }

  void set(fork_stage stage, const fork_handlers& handlers) {
    std::atomic<const fork_handlers*>& slot = stage == fork_stage::arrays ? arrays_ : queues_;
    slot = &handlers;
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
  static const fork_handlers* stop(const fork_handlers* stage) {
    if (stage != nullptr) stage->before();
    return stage;
  }

  void prepare() {
    if (std::exchange(prepared, true)) return;
    stopped = {stop(arrays_), stop(queues_)};
    lock_all();
  }

  void finish(bool is_child) {
    if (!std::exchange(prepared, false)) return;
    if (is_child) ++depth_;
    unlock_all();
    for (const fork_handlers* each : stopped | std::views::reverse) {
      if (each != nullptr) (is_child ? each->in_child : each->in_parent)();
    }
  }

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

  // Of the thread that forks.
  static inline thread_local bool prepared = false;
  static inline thread_local std::array<const fork_handlers*, 2> stopped{};

  std::atomic<const fork_handlers*> arrays_{nullptr}, queues_{nullptr};
  std::mutex list_mutex_;
  std::vector<std::mutex*> mutexes_;
  std::atomic<int> depth_{0};
};

}  // namespace

process_mutex::process_mutex() { immortal<fork_guard>().add(*this); }
process_mutex::~process_mutex() { immortal<fork_guard>().remove(*this); }

void on_fork(fork_stage stage, const fork_handlers& handlers) { immortal<fork_guard>().set(stage, handlers); }

void in_forked_child(void (*action)()) {
  static_cast<void>(immortal<fork_guard>());  // so that the mutexes are free by then
  pthread_atfork(nullptr, nullptr, action);
}

void precede_other_fork_handlers() { fork_guard::register_handlers(); }

int fork_depth() { return immortal<fork_guard>().depth(); }

}  // namespace lockstep::os
