// Parts of a test that need a process of their own.
#pragma once

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

namespace lockstep::testing {

/// Starts a forked child, which ends with the status that `work` returns. One that hangs is killed.
template <class Work>
pid_t in_child(Work work) {
  std::fflush(stdout);
  const pid_t child = fork();
  if (child != 0) return child;
  alarm(60);
  const int status = work();
  std::fflush(stdout);  // what its expectations printed
  _exit(status);
}

/// Waits for the child. -1 if a signal ended it.
inline int status_of(pid_t child) {
  int status = -1;
  waitpid(child, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

}  // namespace lockstep::testing

/// Runs the statements in a new process of this program, and expects them to print `text` to standard error.
#define EXPECT_IN_NEW_PROCESS(text, ...)                          \
  GTEST_FLAG_SET(death_test_style, "threadsafe");                 \
  EXPECT_EXIT(([&] {                                              \
                alarm(120);                                       \
                __VA_ARGS__;                                      \
                std::exit(::testing::Test::HasFailure() ? 1 : 0); \
              }()),                                               \
              ::testing::ExitedWithCode(0), text)
