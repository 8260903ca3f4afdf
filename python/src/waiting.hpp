// Waiting without the GIL, and Ctrl-C.
#pragma once

#include <lockstep/device.hpp>

#include "package.hpp"

#include <optional>

namespace lockstep::python {

/// Once the interpreter is ending, Python unwinds a daemon thread that asks for the GIL, which would abort the process
/// in a destructor or a slot. Such a thread sleeps here until the process ends, as it does by itself from Python 3.14.
[[noreturn]] void sleep_until_exit() noexcept;

/// Releases the GIL for as long as it lives.
class without_gil {
public:
  without_gil() noexcept;
  without_gil(const without_gil&) = delete;
  without_gil& operator=(const without_gil&) = delete;
  ~without_gil();

private:
  PyThreadState* released_;
};

/// Whether this thread is in a function of `while_loop` or `repeat`, whose arrays have no values to wait for.
inline thread_local bool in_explicit_loop = false;

/// All other work is queued in short slices, but a `while_loop` may never end.
void note_unbounded_loop(device on);
/// Before a wait, with the GIL: waits for such loops, on one device or on all, in a way that Ctrl-C can end.
void await_unbounded_loops(std::optional<device> on);

/// Has the library release the GIL while it waits.
void install_wait_hooks();

}  // namespace lockstep::python
