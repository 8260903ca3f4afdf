// State of which each thread has its own.
#pragma once

#include <utility>

namespace lockstep::os {

/// For any `T` with a destructor, in place of `thread_local`. At exit the main thread still waits for work, and so runs
/// some, after its thread-local objects have gone. It then gets a new `T`, which is never destroyed.
template <class T>
[[nodiscard]] T& per_thread() {
  static constinit thread_local T* own = nullptr;
  if (own == nullptr) {
    struct owner {
      ~owner() { delete std::exchange(own, nullptr); }
    };
    static thread_local const owner until_the_thread_ends;
    own = new T;
  }
  return *own;
}

}  // namespace lockstep::os
