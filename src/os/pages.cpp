#include "os/pages.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>

namespace lockstep::os {
namespace {

std::size_t page_bytes() { return static_cast<std::size_t>(sysconf(_SC_PAGESIZE)); }

std::byte* map(std::size_t bytes, int flags) {
  void* const start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
  return start == MAP_FAILED ? nullptr : static_cast<std::byte*>(start);
}

}  // namespace

std::byte* map_huge_pages(std::size_t bytes) {
  const std::size_t length = (bytes + page_bytes() - 1) / page_bytes() * page_bytes();
  std::byte* const start = map(length + huge_page_bytes, 0);
  if (start == nullptr) return nullptr;
  const std::size_t before =
      (huge_page_bytes - reinterpret_cast<std::uintptr_t>(start) % huge_page_bytes) % huge_page_bytes;
  if (before != 0) unmap(start, before);
  unmap(start + before + length, huge_page_bytes - before);
  madvise(start + before, length, MADV_HUGEPAGE);
  return start + before;
}

std::byte* map_stack(std::size_t bytes) {
  std::byte* const start = map(bytes, MAP_NORESERVE | MAP_STACK);
  if (start != nullptr) madvise(start, bytes, MADV_NOHUGEPAGE);
  return start;
}

void unmap(std::byte* start, std::size_t bytes) { munmap(start, bytes); }
bool make_guard(std::byte* start, std::size_t bytes) { return mprotect(start, bytes, PROT_NONE) == 0; }
void drop_pages(std::string_view mapping) { madvise(const_cast<char*>(mapping.data()), mapping.size(), MADV_DONTNEED); }

bool is_mapped(std::byte* address) {
  unsigned char resident = 0;
  return mincore(address - reinterpret_cast<std::uintptr_t>(address) % page_bytes(), 1, &resident) == 0;
}

}  // namespace lockstep::os
