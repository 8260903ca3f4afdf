#include "io/signals.hpp"

#include "os/fork.hpp"

#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <ctime>
#include <initializer_list>

namespace lockstep::io {
namespace {

struct listeners {
  os::process_mutex mutex;
  int for_requests = 0, for_stops = 0;
};

constinit std::atomic<unsigned> requests{0};
constinit std::atomic<int> held_signal{0};
constinit std::atomic<long> held_since{0};  ///< in milliseconds
constinit std::atomic<pid_t> holder{0};
constinit struct sigaction displaced[NSIG]{};

void count_request(int /*signal*/) { ++requests; }

void hold(int signal) {
  const int interrupted_code = errno;
  timespec clock{};
  clock_gettime(CLOCK_MONOTONIC, &clock);
  const long now = clock.tv_sec * 1000 + clock.tv_nsec / 1'000'000;
  // `timeout` and launchers send one signal twice in quick succession, which does not count as a second Ctrl-C. A
  // forked worker will never save.
  if (getpid() != holder || (signal == SIGINT && held_signal != 0 && now - held_since >= 1000)) {
    held_signal = 0;
    sigaction(signal, &displaced[signal], nullptr);
    raise(signal);
  } else if (held_signal == 0) {
    held_since = now;
    held_signal = signal;
  }
  errno = interrupted_code;
}

void install(int signal, void (*handler)(int)) {
  sigaction(signal, nullptr, &displaced[signal]);
  if (handler == hold && displaced[signal].sa_handler == SIG_IGN) return;
  struct sigaction ours{};
  ours.sa_handler = handler;
  ours.sa_flags = SA_RESTART;
  sigaction(signal, &ours, nullptr);
}

/// Unless the program has put in a handler of its own since.
void restore(int signal, void (*handler)(int)) {
  struct sigaction present{};
  sigaction(signal, nullptr, &present);
  if (present.sa_handler == handler) sigaction(signal, &displaced[signal], nullptr);
}

}  // namespace

save_requests::save_requests() {
  auto& all = os::immortal<listeners>();
  const std::scoped_lock lock{all.mutex};
  if (all.for_requests++ == 0) install(SIGUSR1, count_request);
}

save_requests::~save_requests() {
  auto& all = os::immortal<listeners>();
  const std::scoped_lock lock{all.mutex};
  if (--all.for_requests == 0) restore(SIGUSR1, count_request);
}

unsigned save_requests::count() { return requests; }

stop_delay::stop_delay() {
  auto& all = os::immortal<listeners>();
  const std::scoped_lock lock{all.mutex};
  holder = getpid();
  if (all.for_stops++ > 0) return;
  for (const int signal : {SIGINT, SIGTERM}) install(signal, hold);
}

stop_delay::~stop_delay() {
  auto& all = os::immortal<listeners>();
  {
    const std::scoped_lock lock{all.mutex};
    if (--all.for_stops > 0) return;
    for (const int signal : {SIGINT, SIGTERM}) restore(signal, hold);
  }
  if (const int signal = held_signal.exchange(0); signal != 0) {
    std::fflush(nullptr);  // the signal may end the process
    raise(signal);
  }
}

int stop_delay::held() { return held_signal; }

}  // namespace lockstep::io
