#include "trace/waiting.hpp"

#include <lockstep/array/waiting.hpp>

#include "trace/recorder.hpp"

namespace lockstep {
namespace {

constinit wait_hooks installed;

}  // namespace

void set_wait_hooks(const wait_hooks& hooks) { installed = hooks; }

arrays::waiting::waiting() noexcept
    : announced_(installed.begin != nullptr && installed.end != nullptr && this_thread().lock_depth == 0),
      begun_(announced_ ? installed.begin() : nullptr) {}

arrays::waiting::~waiting() {
  if (announced_) installed.end(begun_);
}

void arrays::allow_interruption() {
  if (installed.poll != nullptr && this_thread().lock_depth == 0) installed.poll();
}

}  // namespace lockstep
