// What lets a forked child go on using the library.
#pragma once

#include <mutex>

namespace lockstep::runtime {

/// A mutex for state that all threads share. `fork` waits until nobody holds one, so the child finds that
/// state whole and unlocked. Never submit work, or wait for it, while holding one.
class process_mutex : public std::mutex {
public:
  process_mutex();
  process_mutex(const process_mutex&) = delete;
  process_mutex& operator=(const process_mutex&) = delete;
  ~process_mutex();
};

/// Like `pthread_atfork`, with `before` called while no `process_mutex` is held yet.
void on_fork(void (*before)(), void (*in_parent)(), void (*in_child)());

/// How many forks lie between the first process and this one. State that notes it can tell that it was inherited.
[[nodiscard]] int fork_depth();

/// The one `T` of the process. It is never destroyed, so destructors of globals may use it.
template <class T>
[[nodiscard]] T& immortal() {
  static T* const instance = new T;
  return *instance;
}

}  // namespace lockstep::runtime
