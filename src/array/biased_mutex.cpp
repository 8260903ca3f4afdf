#include "array/biased_mutex.hpp"

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>
#include <thread>
#include <utility>

namespace lockstep::arrays {
namespace {

long membarrier(int command) { return syscall(SYS_membarrier, command, 0, 0); }

}  // namespace

void biased_mutex::lock_plainly(const void* thread) {
  plain_.lock();
  if (!std::exchange(used_, true)) {
    const long supported = membarrier(MEMBARRIER_CMD_QUERY);
    if (supported > 0 && (supported & MEMBARRIER_CMD_PRIVATE_EXPEDITED) != 0) favoured_ = thread;
  } else if (favoured_.load(std::memory_order_relaxed) != nullptr) {
    favoured_ = nullptr;
    membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);  // only now, since it takes milliseconds
    membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED);
    while (inside_.load(std::memory_order_acquire)) std::this_thread::sleep_for(std::chrono::microseconds{50});
  }
  held_plainly_ = true;
}

}  // namespace lockstep::arrays
