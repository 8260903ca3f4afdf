#include "os/biased_mutex.hpp"

#ifdef __linux__
#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>
#endif

#include <chrono>
#include <thread>
#include <utility>

namespace lockstep::os {
namespace {

#ifdef __linux__
long membarrier(int command) { return syscall(SYS_membarrier, command, 0, 0); }

bool can_fence_every_core() {
  const long supported = membarrier(MEMBARRIER_CMD_QUERY);
  return supported > 0 && (supported & MEMBARRIER_CMD_PRIVATE_EXPEDITED) != 0;
}

void fence_every_core() {
  membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);  // only now, since it takes milliseconds
  membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED);
}
#else
bool can_fence_every_core() { return false; }
void fence_every_core() {}
#endif

}  // namespace

void biased_mutex::lock_plainly(const void* thread) {
  plain_.lock();
  if (!std::exchange(used_, true)) {
    if (can_fence_every_core()) favoured_ = thread;
  } else if (favoured_.load(std::memory_order_relaxed) != nullptr) {
    favoured_ = nullptr;
    fence_every_core();
    while (inside_.load(std::memory_order_acquire)) std::this_thread::sleep_for(std::chrono::microseconds{50});
  }
  held_plainly_ = true;
}

}  // namespace lockstep::os
