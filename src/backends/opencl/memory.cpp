#include "backends/opencl/memory.hpp"

#include <lockstep/error.hpp>

#include "runtime/diagnostics.hpp"

#include <fmt/core.h>

namespace lockstep::opencl {
namespace {

// An address is a mark that no host pointer has, a buffer's number, and an offset. The offset is signed, since a view
// that moves may start before its array.
constexpr int offset_bits = 40;
constexpr std::uint64_t mark = std::uint64_t{1} << 62, half_range = std::uint64_t{1} << (offset_bits - 1);
constexpr size_t most_buffers = mark >> offset_bits;

struct directory {
  os::process_mutex mutex;
  std::vector<place> buffers{1};  // the first is left out, so that no offset reaches below the mark
  std::vector<size_t> unused;
};

size_t number_of(const void* address) {
  return (reinterpret_cast<std::uint64_t>(address) + half_range - mark) >> offset_bits;
}

/// Null if the numbers have run out.
std::byte* enter(place added) {
  auto& all = os::immortal<directory>();
  const std::scoped_lock lock{all.mutex};
  if (all.unused.empty()) {
    if (all.buffers.size() == most_buffers) return nullptr;
    all.unused.push_back(all.buffers.size());
    all.buffers.emplace_back();
  }
  const size_t number = all.unused.back();
  all.unused.pop_back();
  all.buffers[number] = added;
  return reinterpret_cast<std::byte*>(mark + (number << offset_bits));
}

}  // namespace

const std::string_view address_source =
    "#define LS_AT(T, buffer, address) ((global T*)((buffer) + ((long)((address) << 24) >> 24)))\n";

place place_of(const void* address) {
  const size_t number = number_of(address);
  auto& all = os::immortal<directory>();
  const std::scoped_lock lock{all.mutex};
  if (number >= all.buffers.size()) return {};
  place found = all.buffers[number];
  found.offset = reinterpret_cast<std::uint64_t>(address) - mark - (number << offset_bits);
  return found;
}

std::byte* device_memory::take(size_t bytes) {
  if (bytes > free_bytes() || bytes >= half_range) return nullptr;
  status code = success;
  handle const buffer = cl().make_buffer(owner_->get(), read_write, bytes, nullptr, &code);
  if (code == invalid_buffer_size)
    throw out_of_memory(fmt::format(
        "{}: out of memory: cannot allocate {}, since its largest buffer is {}; work in smaller pieces", owner_->id(),
        runtime::size_text(bytes), runtime::size_text(property_of<flags>(owner_->device(), query::max_buffer_bytes))));
  // A driver may put off the allocation until the first use, when a failure would leave work half done.
  if (code == success) code = cl().migrate(owner_->spare_queue(), 1, &buffer, content_undefined, 0, nullptr, nullptr);
  if (code == success) code = cl().finish(owner_->spare_queue());

  std::byte* const address = code == success ? enter({owner_, buffer}) : nullptr;
  if (address == nullptr && buffer != nullptr) cl().release_buffer(buffer);
  if (code != allocation_failure && code != out_of_resources && code != out_of_host_memory)
    owner_->check(code, "allocate memory");
  if (address != nullptr) taken_ += bytes;
  return address;
}

void device_memory::give_back(std::byte* block, size_t bytes) {
  if (owner_->usable()) cl().release_buffer(place_of(block).buffer);
  taken_ -= bytes;
  auto& all = os::immortal<directory>();
  const std::scoped_lock lock{all.mutex};
  all.buffers[number_of(block)] = {};
  all.unused.push_back(number_of(block));
}

}  // namespace lockstep::opencl
