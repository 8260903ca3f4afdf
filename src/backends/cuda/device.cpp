#include "backends/cuda/device.hpp"

#include <lockstep/error.hpp>

#include "backends/cuda/math_library.hpp"
#include "backends/cuda/stream.hpp"
#include "backends/math_libraries.hpp"
#include "os/resources.hpp"
#include "runtime/memory/pool.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <list>

namespace lockstep::cuda {
namespace {

/// Device memory, or pinned host memory.
class gpu_memory final : public runtime::memory_source {
public:
  gpu_memory(context& gpu, bool pinned) : gpu_(&gpu), pinned_(pinned) {}

  [[nodiscard]] std::byte* take(std::size_t bytes) override {
    // Pinning touches every page, which gets a process killed if they are not there.
    if (pinned_ && bytes >= std::size_t{32} << 20 && bytes > free_bytes()) return nullptr;
    const context::scope scope{*gpu_};
    void* block = nullptr;
    const status code = pinned_ ? gpu_->api.host_allocate(&block, bytes, host_portable_and_mapped)
                                : gpu_->api.memory_allocate(&block, bytes);
    if (code == status::out_of_memory) return nullptr;
    gpu_->check(code, "allocate memory");
    return static_cast<std::byte*>(block);
  }

  void give_back(std::byte* block, std::size_t /*bytes*/) override {
    const context::scope scope{*gpu_};
    gpu_->check(pinned_ ? gpu_->api.host_free(block) : gpu_->api.memory_free(block), "free memory");
  }

  void synchronize() override {
    const context::scope scope{*gpu_};
    gpu_->check(gpu_->api.context_synchronize(), "finish its work");
  }

  [[nodiscard]] std::size_t free_bytes() override {
    if (pinned_) return os::host_memory_available();
    const context::scope scope{*gpu_};
    std::size_t free = 0, total = 0;
    gpu_->check(gpu_->api.memory_info(&free, &total), "tell its free memory");
    return free;
  }

private:
  context* gpu_;
  bool pinned_;
};

runtime::device_description describe(const gpu_vendor& vendor, const context& gpu, int ordinal) {
  const auto attribute = [&](device_attribute which, int offset = 0) {
    return attribute_of(gpu, ordinal, which, offset);
  };
  device_properties properties;
  properties.architecture = vendor.architecture(gpu, ordinal);
  properties.driver = fmt::format("{} {}", gpu.api.names->platform, version_text(gpu.api.version));
  properties.compute_units = attribute(device_attribute::multiprocessors);
  properties.warp_size = attribute(device_attribute::warp_size);
  properties.max_block_threads = attribute(device_attribute::max_block_threads);
  for (int axis = 0; axis < 3; ++axis) {
    properties.max_block[axis] = attribute(device_attribute::max_block_x, axis);
    properties.max_grid[axis] = attribute(device_attribute::max_grid_x, axis);
  }
  properties.max_shared_bytes = static_cast<std::size_t>(attribute(device_attribute::max_shared_bytes));

  int device = 0;
  std::array<char, 256> name{};
  gpu.check(gpu.api.device_get(&device, ordinal), "be found");
  gpu.check(gpu.api.device_name(name.data(), name.size() - 1, device), "describe itself");
  gpu.check(gpu.api.device_memory(&properties.memory_bytes, device), "describe itself");
  return {.id = gpu.id(),
          .name = name.data(),
          .api = std::string{gpu.api.names->api},
          .is_accelerator = true,
          .properties = properties};
}

runtime::code_target target_of(const context& gpu, int ordinal, const device_properties& properties) {
  runtime::code_target target{.model = runtime::execution_model::simt,
                              .dialect = gpu.api.names->api,
                              .warp_size = properties.warp_size,
                              .workers = properties.compute_units};
  // AMD's runtime tells neither of these, and leaves them as they are.
  int device = 0, watchdog = 0;
  gpu.check(gpu.api.device_get(&device, ordinal), "be found");
  gpu.api.device_get_attribute(&target.float64_ratio, device_attribute::float32_to_float64_ratio, device);
  gpu.api.device_get_attribute(&watchdog, device_attribute::has_watchdog, device);
  target.watchdog = watchdog != 0;
  return target;
}

class gpu_device final : public runtime::device {
public:
  gpu_device(const gpu_vendor& vendor, const driver& api, int ordinal)
      : vendor_(vendor),
        ordinal_(ordinal),
        gpu_(api, ordinal, fmt::format("{}:{}", api.names->api, ordinal)),
        description_(describe(vendor, gpu_, ordinal)),
        target_(target_of(gpu_, ordinal, description_.properties)),
        kernels_(vendor.make_loader(gpu_, description_, ordinal)) {}

  [[nodiscard]] const runtime::device_description& description() const override { return description_; }

  [[nodiscard]] runtime::code_target target() const override { return target_; }

  [[nodiscard]] runtime::peak_rates peak() override {
    return vendor_.peak != nullptr ? vendor_.peak(gpu_, ordinal_) : runtime::peak_rates{};
  }

  [[nodiscard]] libraries::provider* math_libraries() override { return library_provider(*this); }

  [[nodiscard]] runtime::stream& default_stream() override {
    // CuPy and PyTorch work on the legacy stream, and memory that is shared with them must see program order.
    std::call_once(default_stream_made_, [this] { default_stream_ = cuda::make_stream(gpu_, *kernels_, true); });
    return *default_stream_;
  }

  [[nodiscard]] std::shared_ptr<runtime::stream> make_stream() override { return cuda::make_stream(gpu_, *kernels_); }
  [[nodiscard]] std::shared_ptr<runtime::stream> borrow_stream(void* native) override {
    return cuda::borrow_stream(gpu_, *kernels_, native);
  }

  void synchronize() override {
    if (!gpu_.started() || !gpu_.usable()) return;  // then this process has given it no work
    memory_.synchronize();
    gpu_.read_mailbox();
  }

  [[nodiscard]] runtime::memory_pool& pool() override { return pool_; }
  [[nodiscard]] runtime::memory_pool& host_pool() override { return host_pool_; }
  [[nodiscard]] std::size_t memory_free() override { return memory_.free_bytes(); }

  void check_pointer(const void* address) override {
    const context::scope scope{gpu_};
    if (!gpu_.api.knows(address)) {
      throw value_error(
          fmt::format("ls::buffer::borrow: {} cannot reach the address {}; pass memory from {}, or copy host "
                      "memory into a buffer",
                      id(), address, gpu_.api.names->allocator));
    }
  }

  [[nodiscard]] std::shared_ptr<const runtime::module> compile(const std::string& source, math_mode mode) override {
    return kernels_->cache().get({.source = source, .mode = mode});
  }

  [[nodiscard]] bool is_compiled(const std::string& source, math_mode mode) override {
    return kernels_->cache().contains({.source = source, .mode = mode});
  }

  [[nodiscard]] bool has_compiler() override { return kernels_->has_compiler(); }

  void prepare(const runtime::kernel& code) override {
    const context::scope scope{gpu_};
    static_cast<void>(kernels_->find(code));
  }

  [[nodiscard]] context& gpu() { return gpu_; }

private:
  gpu_vendor vendor_;
  int ordinal_;
  context gpu_;
  runtime::device_description description_;
  runtime::code_target target_;
  std::unique_ptr<kernel_loader> kernels_;
  gpu_memory memory_{gpu_, false};
  gpu_memory pinned_memory_{gpu_, true};
  runtime::memory_pool pool_{gpu_.id(), memory_, true};
  runtime::memory_pool host_pool_{gpu_.id() + " (pinned host memory)", pinned_memory_, false};
  std::once_flag default_stream_made_;
  std::shared_ptr<runtime::stream> default_stream_;
};

}  // namespace

int attribute_of(const context& gpu, int ordinal, device_attribute which, int offset) {
  int device = 0, value = 0;
  gpu.check(gpu.api.device_get(&device, ordinal), "be found");
  gpu.check(gpu.api.device_get_attribute(&value, device_attribute{static_cast<int>(which) + offset}, device),
            "describe itself");
  return value;
}

context& context_of(runtime::device& gpu) { return static_cast<gpu_device&>(gpu).gpu(); }

runtime::discovery discover_gpus(const gpu_vendor& vendor) {
  struct machine {
    driver api{};
    std::vector<std::unique_ptr<gpu_device>> gpus;
  };
  runtime::discovery found;
  machine& state = os::immortal<std::list<machine>>().emplace_back();
  try {
    state.api = vendor.load_driver();
    int count = 0;
    state.api.device_count(&count);
    found.why_none = state.api.names->no_gpu;
    for (int ordinal = 0; ordinal < count; ++ordinal)
      found.devices.push_back(state.gpus.emplace_back(std::make_unique<gpu_device>(vendor, state.api, ordinal)).get());
  } catch (const device_error& problem) {
    found.why_none = problem.what();
  }
  return found;
}

}  // namespace lockstep::cuda
