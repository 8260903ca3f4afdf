#include <lockstep/device.hpp>
#include <lockstep/queue.hpp>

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

queue device::default_queue() const {
  // It owns nothing: the stream lives as long as the device.
  return detail::access::make<queue>(
      *this, std::shared_ptr<runtime::stream>{std::shared_ptr<void>{}, &state_->default_stream()});
}

void device::synchronize() const {
  runtime::flush(*state_);
  state_->synchronize();
  runtime::finish(*state_);
}

}  // namespace lockstep
