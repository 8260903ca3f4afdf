#include "backends/cpu/memory.hpp"

#include "os/resources.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>

namespace lockstep::cpu {
namespace {

constexpr std::size_t huge_page = std::size_t{2} << 20;
/// Asking the system what is free takes a few reads of files, so it is done once for this many bytes.
constexpr std::size_t check_interval = std::size_t{32} << 20;

constinit std::atomic<std::size_t> taken{0};
constinit std::atomic<std::size_t> taken_since_check{0};
constinit std::atomic<std::size_t> large_blocks{0};

std::size_t round_up(std::size_t bytes, std::size_t step) { return (bytes + step - 1) / step * step; }
std::size_t past_huge_page(const std::byte* address) { return reinterpret_cast<std::uintptr_t>(address) % huge_page; }

std::byte* map_huge(std::size_t bytes) {
  // Arrays that all began on a huge page would meet in the same cache sets at every index, so each starts a little
  // further in.
  const std::size_t offset = large_blocks++ % 16 * (4096 + 256);
  const std::size_t length = round_up(offset + bytes, static_cast<std::size_t>(sysconf(_SC_PAGESIZE)));
  void* const mapped = mmap(nullptr, length + huge_page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) return nullptr;

  auto* const start = static_cast<std::byte*>(mapped);
  const std::size_t before = (huge_page - past_huge_page(start)) % huge_page;
  if (before != 0) munmap(start, before);
  munmap(start + before + length, huge_page - before);
  madvise(start + before, length, MADV_HUGEPAGE);
  return start + before + offset;
}

}  // namespace

std::byte* host_memory::take(std::size_t bytes) {
  if ((taken_since_check += bytes) >= check_interval) {
    taken_since_check = 0;
    if (bytes > free_bytes()) return nullptr;
  }
  std::byte* const block =
      bytes >= huge_page ? map_huge(bytes) : static_cast<std::byte*>(std::aligned_alloc(256, bytes));
  if (block != nullptr) taken += bytes;
  return block;
}

void host_memory::give_back(std::byte* block, std::size_t bytes) {
  taken -= bytes;
  if (bytes >= huge_page) {
    munmap(block - past_huge_page(block), past_huge_page(block) + bytes);
  } else {
    std::free(block);
  }
}

void host_memory::settle() {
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
