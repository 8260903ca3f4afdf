// What the operating system knows about a thread.
#pragma once

#include <pthread.h>

#include <cstdint>

namespace lockstep::os {

/// Differs between any two living threads, and is not 0. In a shared library it is cheaper than a `thread_local`.
[[nodiscard]] inline std::uintptr_t thread_identity() {
#if defined(__linux__) && (defined(__x86_64__) || defined(__aarch64__))
  return reinterpret_cast<std::uintptr_t>(__builtin_thread_pointer());
#else
  return (std::uintptr_t)pthread_self();  // a pointer on some systems, and an integer on others
#endif
}

[[nodiscard]] bool is_main_thread();

/// Names the calling thread, and resets what it inherited from the thread that started it: the floating-point state,
/// the affinity and the signal mask. The program's signals then go to the program's own threads.
void become_worker_thread();

}  // namespace lockstep::os
