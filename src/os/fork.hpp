// What lets a forked child go on using the library.
#pragma once

#include <mutex>

namespace lockstep::os {

/// A mutex for state that all threads share. `fork` waits until nobody holds one, so the child finds that
/// state whole and unlocked. Never submit work, or wait for it, while holding one.
class process_mutex : public std::mutex {
public:
  process_mutex();
  process_mutex(const process_mutex&) = delete;
  process_mutex& operator=(const process_mutex&) = delete;
  ~process_mutex();
};

/// What a fork brings to a stop, first the arrays and then the queues, before it takes any `process_mutex`. A thread
/// that holds the lock of the arrays may need a queue, so the opposite order would deadlock.
enum class fork_stage : char { arrays, queues };

struct fork_handlers {
  void (*before)();
  void (*in_parent)();
  void (*in_child)();
};

/// Each stage has one owner, whose handlers last as long as the process.
void on_fork(fork_stage stage, const fork_handlers& handlers);
void in_forked_child(void (*action)());
/// For after a library is loaded that stops its threads at a fork, while our queued work may still need them.
void precede_other_fork_handlers();

/// How many forks lie between the first process and this one. State that notes it can tell that it was inherited.
[[nodiscard]] int fork_depth();

/// The one `T` of the process. It is never destroyed, so destructors of globals may use it.
template <class T>
[[nodiscard]] T& immortal() {
  static T* const instance = new T;
  return *instance;
}

}  // namespace lockstep::os
