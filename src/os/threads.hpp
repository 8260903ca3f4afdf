// What the operating system knows about a thread.
#pragma once

namespace lockstep::os {

[[nodiscard]] bool is_main_thread();

/// Names the calling thread, and resets what it inherited from the thread that started it: the floating-point state,
/// the affinity and the signal mask. The program's signals then go to the program's own threads.
void become_worker_thread();

}  // namespace lockstep::os
