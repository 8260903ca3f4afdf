#include "check/report.hpp"

#include <fmt/ranges.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <iostream>

namespace lockstep::check {
namespace {

constinit std::atomic<int> reports{0};

constexpr std::string_view our_barrier = "ls::barrier()";
constinit std::string_view users_barrier = our_barrier;

std::string in_users_words(std::string remedy) {
  if (const auto at = remedy.find(our_barrier); at != std::string::npos)
    remedy.replace(at, our_barrier.size(), users_barrier);
  return remedy;
}

[[noreturn]] void fail(std::string_view ending) {
  std::cout.flush();
  std::fflush(nullptr);
  fmt::print(stderr, "lockstep: the checker found {} mistake{}{}\n", reports.load(), reports == 1 ? "" : "s", ending);
  std::_Exit(failure_status);
}

}  // namespace

/// For a language that loads the checker, and calls the barrier something else. The text must last.
extern "C" [[gnu::visibility("default")]] void lockstep_check_spell_barrier(const char* call) { users_barrier = call; }

void publish(const report& found) {
  ++reports;
  std::fflush(stdout);
  fmt::print(stderr, "{}: error: {} in kernel {}\n  {}\n  remedy: {}\n", found.place, found.mistake, found.kernel,
             fmt::join(found.details, "\n  "), in_users_words(std::string{found.remedy}));
}

void exit_if_reported() {
  if (reports > 0) fail("");
}

void publish_and_exit(const report& found) {
  publish(found);
  fail(", and stopped the program");
}

}  // namespace lockstep::check
