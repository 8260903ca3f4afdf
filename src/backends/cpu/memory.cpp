#include "backends/cpu/memory.hpp"

#include "os/pages.hpp"
#include "os/resources.hpp"

#include <algorithm>
#include <atomic>
#include <cstdlib>

namespace lockstep::cpu {
namespace {

/// Asking the system what is free takes a few reads of files, so it is done once for this many bytes.
constexpr std::size_t check_interval = std::size_t{32} << 20;

constinit std::atomic<std::size_t> taken{0};
constinit std::atomic<std::size_t> taken_since_check{0};
constinit std::atomic<std::size_t> large_blocks{0};

std::byte* map_huge(std::size_t bytes) {
  // Arrays that all began on a huge page would compete for the same cache sets at every index, so each starts a little
  // further in.
  constexpr std::size_t offsets = 16, step = 4096 + 256;
  const std::size_t offset = large_blocks++ % offsets * step;
  std::byte* const start = os::map_huge_pages(offset + bytes);
  return start == nullptr ? nullptr : start + offset;
}

}  // namespace

std::byte* host_memory::take(std::size_t bytes) {
  if (taken_since_check.fetch_add(bytes) + bytes >= check_interval) {
    taken_since_check = 0;
    if (bytes > free_bytes()) return nullptr;
  }
  std::byte* const block =
      bytes >= os::huge_page_bytes ? map_huge(bytes) : static_cast<std::byte*>(std::aligned_alloc(256, bytes));
  if (block != nullptr) taken += bytes;
  return block;
}

void host_memory::give_back(std::byte* block, std::size_t bytes) {
  taken -= bytes;
  if (bytes >= os::huge_page_bytes) {
    const std::size_t offset = reinterpret_cast<std::uintptr_t>(block) % os::huge_page_bytes;
    os::unmap(block - offset, offset + bytes);
  } else {
    std::free(block);
  }
}

void host_memory::synchronize() {
  if (ordered_by_ != nullptr) ordered_by_->record()->wait_quietly();
}

std::size_t host_memory::free_bytes() {
  // The system does not yet count the pages that were taken and not touched.
  const std::size_t promised = taken;
  const std::size_t untouched = promised - std::min(promised, os::host_memory_resident());
  const std::size_t available = os::host_memory_available();
  return available - std::min(available, untouched + check_interval);
}

}  // namespace lockstep::cpu
