#include "os/threads.hpp"

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <cfenv>
#include <csignal>
#include <initializer_list>

namespace lockstep::os {

bool is_main_thread() { return gettid() == getpid(); }

void become_worker_thread() {
  std::fesetenv(FE_DFL_ENV);
  pthread_setname_np(pthread_self(), "lockstep");
  if (cpu_set_t allowed; sched_getaffinity(getpid(), sizeof allowed, &allowed) == 0) {
    sched_setaffinity(0, sizeof allowed, &allowed);
  }
  sigset_t blocked;
  sigfillset(&blocked);
  for (const int own : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT, SIGPROF}) sigdelset(&blocked, own);
  pthread_sigmask(SIG_SETMASK, &blocked, nullptr);
}

}  // namespace lockstep::os
