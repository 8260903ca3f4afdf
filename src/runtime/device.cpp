#include <lockstep/device.hpp>

#include "runtime/memory/pool.hpp"
#include "runtime/registry.hpp"

namespace lockstep {

const std::string& device::id() const { return state_->id(); }
const std::string& device::name() const { return state_->description().name; }
const std::string& device::api() const { return state_->description().api; }
bool device::is_accelerator() const { return state_->description().is_accelerator; }

device_properties device::properties() const {
  device_properties now = state_->description().properties;
  if (!is_accelerator()) now.warp_size = get_cpu_warp_size();
  return now;
}

std::size_t device::memory_free() const { return state_->memory_free(); }
std::size_t device::memory_in_use() const { return state_->pool().in_use(); }
std::size_t device::memory_held() const { return state_->pool().held(); }
void device::set_memory_limit(std::size_t bytes) const { state_->pool().set_limit(bytes); }
std::size_t device::memory_limit() const { return state_->pool().limit(); }

void device::release_memory() const {
  state_->pool().release();
  state_->host_pool().release();
}

void device::synchronize() const {
  runtime::flush(*state_);
  state_->synchronize();
  runtime::throw_faults(*state_);
}

}  // namespace lockstep
