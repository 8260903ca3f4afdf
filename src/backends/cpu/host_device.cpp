#include "backends/cpu/host_device.hpp"

#include <lockstep/error.hpp>

#include "backends/cpu/compiler.hpp"
#include "backends/cpu/processor.hpp"
#include "backends/math_libraries.hpp"
#include "os/resources.hpp"

namespace lockstep::cpu {
namespace {

struct host_code {
  host_toolchain tools;
  runtime::kernel_cache cache{tools};
};

runtime::device_description describe(const std::string& api, std::string name, int cores) {
  device_properties properties;
  properties.architecture = host_processor().architecture;
  properties.compute_units = cores;
  properties.max_shared_bytes = std::size_t{227} << 10;  // as on the largest GPUs, so that their kernels run here
  properties.memory_bytes = os::host_memory_total();
  return {.id = api, .name = std::move(name), .api = api, .is_accelerator = false, .properties = properties};
}

}  // namespace

host_device::host_device(const std::string& api, std::string name, int cores, stream_factory make)
    : description_(describe(api, std::move(name), cores)),
      make_stream_(make),
      default_stream_(make(*this)),
      memory_(default_stream_.get()),
      pool_(api, memory_, true),
      host_pool_(api + " (host buffers)", unordered_memory_, false) {}

std::shared_ptr<runtime::stream> host_device::borrow_stream(void* /*native*/) {
  throw value_error("ls::queue::borrow: " + id() +
                    " has no native streams; borrow on the GPU that the stream belongs to");
}

std::shared_ptr<const runtime::module> host_device::compile(const std::string& source, math_mode mode) {
  return os::immortal<host_code>().cache.get({.source = source, .mode = mode});
}

bool host_device::is_compiled(const std::string& source, math_mode mode) {
  return os::immortal<host_code>().cache.contains({.source = source, .mode = mode});
}

libraries::provider* host_device::math_libraries() { return library_provider(*this); }

bool host_device::has_compiler() { return host_toolchain::installed(); }

detail::cpu_entry host_device::entry_of(const runtime::kernel& code) {
  if (code.cpu != nullptr) return code.cpu;
  std::unique_lock lock{entries_mutex_};
  if (const auto known = entries_.find(&code); known != entries_.end()) return known->second;
  lock.unlock();
  const auto loaded =
      os::immortal<host_code>().cache.get({.source = code.source, .mode = code.mode, .uses_vocabulary = true});
  const auto entry = reinterpret_cast<detail::cpu_entry>(loaded->function(runtime::entry_symbol));
  lock.lock();
  entries_[&code] = entry;
  return entry;
}

}  // namespace lockstep::cpu
