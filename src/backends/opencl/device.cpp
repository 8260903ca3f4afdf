#include "backends/opencl/device.hpp"

#include <lockstep/error.hpp>

#include "backends/cpu/memory.hpp"
#include "backends/opencl/memory.hpp"
#include "backends/opencl/programs.hpp"
#include "backends/opencl/stream.hpp"
#include "runtime/abilities.hpp"
#include "runtime/registry.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace lockstep::opencl {
namespace {

constexpr size_t group_threads = 256;

unsigned lacks_of(handle device) {
  const std::string extensions = property_of<std::string>(device, query::extensions);
  const auto unless = [](bool has, runtime::ability which) { return has ? 0U : unsigned{which}; };
  const auto config = property_of<flags>(device, query::float32_config);
  constexpr unsigned never_promised = runtime::float_atomics | runtime::forward_progress;
  return never_promised | unless(extensions.find("cl_khr_fp64") != std::string::npos, runtime::float64_arithmetic) |
         unless(extensions.find("cl_khr_int64_base_atomics") != std::string::npos, runtime::wide_atomics) |
         unless((config & keeps_subnormals) != 0, runtime::float32_subnormals) |
         unless((config & rounds_division) != 0, runtime::rounded_float32_division);
}

/// Only NVIDIA's driver tells. Other GPUs nearly always drive a display.
bool has_watchdog(handle gpu) {
  const bool tells =
      property_of<std::string>(gpu, query::extensions).find("cl_nv_device_attribute_query") != std::string::npos;
  return !tells || property_of<number>(gpu, query::nvidia_watchdog) != 0;
}

/// Empty if nothing stands in the way.
std::string_view obstacle_of(handle device) {
  if (property_of<std::string>(device, query::device_version) < "OpenCL 1.2") return "is older than OpenCL 1.2";
  if (property_of<std::string>(device, query::profile) != "FULL_PROFILE") return "has only the embedded profile";
  if (property_of<number>(device, query::has_compiler) == 0) return "has no compiler";
  if (property_of<number>(device, query::little_endian) == 0) return "is big-endian";
  if (property_of<size_t>(device, query::max_group_size) < group_threads) return "has work-groups of under 256 threads";
  return {};
}

runtime::device_description describe(const context& owner, unsigned lacks) {
  handle const device = owner.device();
  device_properties properties;
  properties.architecture = property_of<std::string>(device, query::device_version);
  properties.driver = property_of<std::string>(device, query::driver_version);
  properties.compute_units = static_cast<int>(property_of<number>(device, query::compute_units));
  properties.max_block_threads = 0;  // it runs no kernels
  properties.max_shared_bytes = property_of<flags>(device, query::local_memory_bytes);
  properties.memory_bytes = property_of<flags>(device, query::memory_bytes);
  properties.lacks = runtime::names_of_abilities(lacks);
  return {.id = owner.id(),
          .name = property_of<std::string>(device, query::device_name),
          .api = "opencl",
          .is_accelerator = true,
          .properties = properties};
}

class opencl_device final : public runtime::device {
public:
  opencl_device(handle device, std::string id, unsigned lacks)
      : context_(device, std::move(id)),
        lacks_(lacks),
        is_gpu_((property_of<flags>(device, query::device_type) & gpu_type) != 0),
        has_watchdog_(is_gpu_ && has_watchdog(device)),
        description_(describe(context_, lacks)) {}

  [[nodiscard]] const runtime::device_description& description() const override { return description_; }

  [[nodiscard]] runtime::code_target target() const override {
    // The estimates of time count in NVIDIA's multiprocessors, and one of those is worth many cores of a CPU.
    const int units = description_.properties.compute_units;
    return {.model = runtime::execution_model::simt,
            .dialect = "opencl",
            .workers = is_gpu_ ? units : std::max(units / 16, 1),
            .lacks = lacks_,
            .float64_ratio = has_watchdog_ ? 32 : 2,  // OpenCL does not tell; this is usual for a GPU with a display
            .watchdog = has_watchdog_};
  }

  [[nodiscard]] runtime::stream& default_stream() override {
    std::call_once(default_stream_made_, [this] { default_stream_ = make_stream(); });
    return *default_stream_;
  }

  [[nodiscard]] std::shared_ptr<runtime::stream> make_stream() override {
    std::shared_ptr<runtime::stream> made = opencl::make_stream(context_);
    const std::scoped_lock lock{mutex_};
    std::erase_if(streams_, [](const auto& each) { return each.expired(); });
    streams_.push_back(made);
    return made;
  }

  [[nodiscard]] std::shared_ptr<runtime::stream> borrow_stream(void* /*native*/) override {
    throw value_error(fmt::format("ls::queue::borrow: {} has a context of its own, so it borrows no queue", id()));
  }

  void synchronize() override {
    if (!context_.usable()) return;  // then this process has given it no work
    std::unique_lock lock{mutex_};
    const std::vector<std::weak_ptr<runtime::stream>> all = streams_;
    lock.unlock();
    for (const auto& each : all)
      if (const auto stream = each.lock()) stream->synchronize();
  }

  [[nodiscard]] runtime::memory_pool& pool() override { return pool_; }
  [[nodiscard]] runtime::memory_pool& host_pool() override { return host_pool_; }
  [[nodiscard]] size_t memory_free() override { return memory_.free_bytes(); }

  void check_pointer(const void* address) override {
    if (place_of(address).owner != &context_)
      throw value_error(fmt::format("{} cannot reach the address {}; copy the elements to it", id(), address));
  }

  [[nodiscard]] std::shared_ptr<const runtime::module> compile(const std::string& source, math_mode mode) override {
    return programs_.get({.source = source, .mode = mode});
  }
  [[nodiscard]] bool is_compiled(const std::string& source, math_mode mode) override {
    return programs_.contains({.source = source, .mode = mode});
  }
  [[nodiscard]] bool has_compiler() override { return true; }
  void prepare(const runtime::kernel& /*code*/) override { refuse_kernel(context_); }

  [[nodiscard]] handle native() const { return context_.device(); }

private:
  context context_;
  unsigned lacks_;
  bool is_gpu_, has_watchdog_;
  runtime::device_description description_;
  compiler compiler_{context_, lacks_};
  runtime::kernel_cache programs_{compiler_};
  device_memory memory_{context_, *this};
  cpu::host_memory host_memory_{nullptr};
  runtime::memory_pool pool_{context_.id(), memory_, true};
  runtime::memory_pool host_pool_{context_.id() + " (host buffers)", host_memory_, false};
  os::process_mutex mutex_;
  std::vector<std::weak_ptr<runtime::stream>> streams_;
  std::once_flag default_stream_made_;
  std::shared_ptr<runtime::stream> default_stream_;
};

/// `call` lists handles in the way of clGetPlatformIDs.
template <class Call>
std::vector<handle> list_from(Call call) {
  number size = 0;
  call(0, nullptr, &size);
  std::vector<handle> all(size);
  if (size > 0) call(size, all.data(), nullptr);
  return all;
}

runtime::device& add_device(handle device, std::string id, unsigned lacks) {
  return *os::immortal<std::vector<std::unique_ptr<opencl_device>>>().emplace_back(
      std::make_unique<opencl_device>(device, std::move(id), lacks));
}

runtime::discovery discover() {
  runtime::discovery found;
  std::vector<handle> all;
  try {
    for (handle const platform : list_from(cl().platforms))
      for (handle const each : list_from([&](auto... rest) { return cl().devices(platform, any_type, rest...); }))
        all.push_back(each);
  } catch (const device_error& problem) {
    return {{}, problem.what()};
  }
  found.why_none =
      "no OpenCL driver offers a device; install your GPU's (Debian: intel-opencl-icd, nvidia-opencl-icd), or "
      "pocl-opencl-icd for the CPU";
  std::ranges::stable_partition(
      all, [](handle each) { return (property_of<flags>(each, query::device_type) & gpu_type) != 0; });
  for (handle const each : all) {
    if (const std::string_view obstacle = obstacle_of(each); !obstacle.empty())
      found.why_none = fmt::format("{} {}", property_of<std::string>(each, query::device_name), obstacle);
    else
      found.devices.push_back(&add_device(each, fmt::format("opencl:{}", found.devices.size()), lacks_of(each)));
  }
  return found;
}

const runtime::backend_registration registration{
    {.api = "opencl", .preference = 50, .discover = discover, .only_if_named = true, .mixes_hardware = true}};

}  // namespace

runtime::device& without(runtime::device& real, unsigned abilities) {
  return add_device(static_cast<opencl_device&>(real).native(), real.id(), real.target().lacks | abilities);
}

}  // namespace lockstep::opencl
