#include "check/report.hpp"

#include <fmt/ranges.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <iostream>

namespace lockstep::check {
namespace {

constinit std::atomic<int> reports{0};

[[noreturn]] void fail(std::string_view ending) {
  std::cout.flush();
  std::fflush(nullptr);
  fmt::print(stderr, "lockstep: the checker found {} mistake{}{}\n", reports.load(), reports == 1 ? "" : "s", ending);
  std::_Exit(failure_status);
}

}  // namespace

void publish(const report& found) {
  ++reports;
  std::fflush(stdout);
  fmt::print(stderr, "{}: error: {} in kernel {}\n  {}\n  remedy: {}\n", found.place, found.mistake, found.kernel,
             fmt::join(found.details, "\n  "), found.remedy);
}

void exit_if_reported() {
  if (reports > 0) fail("");
}

void publish_and_exit(const report& found) {
  publish(found);
  fail(", and stopped the program");
}

}  // namespace lockstep::check
