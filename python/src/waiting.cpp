#include "waiting.hpp"

#include <lockstep/array/waiting.hpp>
#include <lockstep/queue.hpp>

#include <algorithm>
#include <chrono>
#include <thread>

namespace lockstep::python {
namespace {

/// Where this thread has recorded a `while_loop` that it has not waited for.
thread_local std::vector<device> unbounded;

/// Whether this thread is in a `without_gil` that began while the interpreter was running.
constinit thread_local bool left_running_interpreter = false;

/// A daemon thread whose interpreter has ended can never return to it. It must not go on to compile or launch either,
/// since the exit handlers of compilers and drivers are about to run.
void sleep_if_interpreter_ended() noexcept {
  if (left_running_interpreter && Py_IsInitialized() == 0) sleep_until_exit();
}

void* release_gil() noexcept {
  sleep_if_interpreter_ended();
  return Py_IsInitialized() != 0 && PyGILState_Check() != 0 ? PyEval_SaveThread() : nullptr;
}

void restore_gil(void* released) noexcept {
  sleep_if_interpreter_ended();
  try {
    if (released != nullptr) PyEval_RestoreThread(static_cast<PyThreadState*>(released));
  } catch (...) {
    sleep_until_exit();
  }
}

void handle_signals() {
  if (PyGILState_Check() != 0 && PyErr_CheckSignals() != 0) throw nb::python_error();
}

/// Sleeps for a small share of the time so far, so that a short wait stays short.
void poll(const event& point) {
  using namespace std::chrono_literals;
  for (const auto start = std::chrono::steady_clock::now(); !point.done(); handle_signals()) {
    const without_gil waiting;
    const std::chrono::nanoseconds so_far = std::chrono::steady_clock::now() - start;
    std::this_thread::sleep_for(std::clamp<std::chrono::nanoseconds>(so_far / 64, 1us, 20ms));
  }
}

}  // namespace

void sleep_until_exit() noexcept {
  for (;;) std::this_thread::sleep_for(std::chrono::hours{1});
}

without_gil::without_gil() noexcept {
  left_running_interpreter = Py_IsInitialized() != 0;
  released_ = PyEval_SaveThread();  // NOLINT(*-prefer-member-initializer): the interpreter may end once it is released
}

without_gil::~without_gil() {
  restore_gil(released_);
  left_running_interpreter = false;
}

void note_unbounded_loop(device on) {
  if (std::ranges::count(unbounded, on) == 0) unbounded.push_back(on);
}

void await_unbounded_loops(std::optional<device> on) {
  for (const device each : std::vector{unbounded}) {
    if (on && each != *on) continue;
    poll(each.default_queue().record());
    std::erase(unbounded, each);
  }
}

void install_wait_hooks() { set_wait_hooks({release_gil, restore_gil, handle_signals}); }

}  // namespace lockstep::python
