#include <lockstep/buffer.hpp>
#include <lockstep/error.hpp>
#include <lockstep/shaped.hpp>

#include "runtime/counters.hpp"
#include "runtime/memory/pool.hpp"
#include "runtime/memory/storage.hpp"
#include "runtime/registry.hpp"

#include <fmt/ranges.h>

#include <cstring>
#include <limits>

namespace lockstep::detail {
namespace {

using runtime::state_of;
using runtime::storage;

class borrowed_memory final : public runtime::memory {
public:
  borrowed_memory(void* data, std::size_t bytes) : data_(static_cast<std::byte*>(data)), bytes_(bytes) {}
  [[nodiscard]] std::byte* data() const override { return data_; }
  [[nodiscard]] std::size_t bytes() const override { return bytes_; }

private:
  std::byte* data_;
  std::size_t bytes_;
};

std::size_t bytes_for(index_t count, std::size_t element_bytes, std::string_view call) {
  const index_t most = std::numeric_limits<index_t>::max() / static_cast<index_t>(element_bytes);
  if (count < 0 || count > most) {
    throw value_error(fmt::format("{}: {} elements is an impossible size; it must be from 0 to {}", call, count, most));
  }
  return static_cast<std::size_t>(count) * element_bytes;
}

region whole_of(const queue& home, const std::shared_ptr<runtime::memory>& block, storage::kind kind) {
  return {std::make_shared<storage>(home, block, kind), block->data(), block->bytes()};
}

region host_region(const queue& home, std::size_t bytes) {
  return whole_of(home, state_of(home.device()).host_pool().allocate(bytes), storage::kind::host);
}

}  // namespace

region allocate_on_device(const queue& home, index_t count, std::size_t element_bytes) {
  return whole_of(home, state_of(home.device()).allocate(bytes_for(count, element_bytes, "ls::buffer")),
                  storage::kind::device);
}

region allocate_on_host(const queue& home, index_t count, std::size_t element_bytes) {
  region made = host_region(home, bytes_for(count, element_bytes, "ls::host_buffer"));
  std::memset(made.data, 0, made.bytes);
  return made;
}

region borrow_memory(const queue& home, void* data, index_t count, std::size_t element_bytes) {
  const std::size_t bytes = bytes_for(count, element_bytes, "ls::buffer::borrow");
  if (bytes != 0 && data == nullptr)
    throw value_error(fmt::format("ls::buffer::borrow: a null pointer cannot hold {} elements", count));
  if (bytes != 0) state_of(home.device()).check_pointer(data);
  return whole_of(home, std::make_shared<borrowed_memory>(data, bytes), storage::kind::borrowed);
}

region part_of(const region& whole, index_t first, index_t count, std::size_t element_bytes) {
  const auto size = static_cast<index_t>(whole.bytes / element_bytes);
  if (first < 0 || count < 0 || count > size - first) {
    throw index_error(fmt::format("buffer.subbuffer: {} elements from index {} do not lie within the buffer's {}",
                                  count, first, size));
  }
  return {whole.owner, whole.data + static_cast<std::size_t>(first) * element_bytes,
          static_cast<std::size_t>(count) * element_bytes};
}

const queue& home_of(const region& part) { return part.owner->home(); }
const std::atomic<bool>& busy_flag(const region& part) { return part.owner->busy(); }
void wait_for_users(const region& part) { part.owner->wait_for_users(part); }

host_mapping::host_mapping(region part, bool writes)
    : part_(std::move(part)), on_host_{nullptr, part_.data, part_.bytes}, writes_(writes) {
  storage& owner = *part_.owner;
  const queue& home = owner.home();
  const auto& stream = runtime::stream_of(home);
  if (owner.shared_with_arrays()) runtime::follow_default_stream(state_of(home.device()), *stream);
  owner.begin_use(stream, part_, writes_, "buffer.map_to_host");
  // The CPU's memory is the host's already.
  if (home.device().is_accelerator()) {
    on_host_ = host_region(home, part_.bytes);
    stream->transfer(on_host_.data, part_.data, part_.bytes);
    runtime::count(runtime::counter::bytes_to_host, static_cast<std::int64_t>(part_.bytes));
  }
  stream->synchronize();
  owner.wait_for_users(part_);  // for their failures
  owner.map(part_, writes_);
}

host_mapping::~host_mapping() {
  if (!part_.owner) return;
  part_.owner->unmap(part_, writes_);
  if (!writes_ || !on_host_.owner) return;
  try {
    part_.owner->home().copy(access::make<buffer<std::byte>>(on_host_), access::make<buffer<std::byte>>(part_));
  } catch (const device_error&) {
    // The GPU is lost, and its next use says so.
  }
}

void check_buffer_shape(std::initializer_list<index_t> extents, index_t size) {
  index_t product = 1;
  bool possible = true;
  for (const index_t extent : extents) {
    possible = possible && extent >= 0 && !__builtin_mul_overflow(product, extent, &product);
  }
  if (!possible || product != size) {
    throw value_error{
        fmt::format("ls::shaped: shape ({}) does not fit a buffer of {} elements; give extents that multiply to that "
                    "size, or take a subbuffer first",
                    fmt::join(extents, ", "), size)};
  }
}

}  // namespace lockstep::detail
