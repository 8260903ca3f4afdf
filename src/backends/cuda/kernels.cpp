#include "backends/cuda/kernels.hpp"

#include <lockstep/error.hpp>

#include <fmt/core.h>

namespace lockstep::cuda {
namespace {

class gpu_module final : public runtime::module {
public:
  gpu_module(context& gpu, void* handle) : gpu_(&gpu), handle_(handle) {}

  [[nodiscard]] void* function(const char* name) const override {
    const context::scope scope{*gpu_};
    void* found = nullptr;
    const status code = gpu_->api.module_function(&found, handle_, name);
    if (code == status::not_found)
      throw compile_error(
          fmt::format("{}: the source defines no extern \"C\" function {}", gpu_->api.names->api, name));
    gpu_->check(code, "load a kernel");
    return found;
  }

  [[nodiscard]] void* variable(const char* name) const {
    void* address = nullptr;
    gpu_->check(gpu_->api.module_global(&address, nullptr, handle_, name), "load a kernel");
    return address;
  }

private:
  context* gpu_;
  void* handle_;
};

}  // namespace

bool kernel_loader::has_compiler() {
  try {
    find_compiler();
    return true;
  } catch (const missing_compiler&) {
    return false;
  }
}

std::shared_ptr<const runtime::module> kernel_loader::load(const std::string& binary) {
  const context::scope scope{*gpu_};
  void* handle = nullptr;
  const status code = gpu_->api.module_load(&handle, binary.c_str());
  if (code == status::unsupported_ptx_version) {
    throw device_error(
        fmt::format("{}: this NVRTC has no machine code for {}, and the driver is too old for its PTX; update both",
                    about_->id, about_->properties.architecture));
  }
  gpu_->check(code, "load a compiled kernel");
  return std::make_shared<gpu_module>(*gpu_, handle);
}

kernel_loader::loaded_kernel kernel_loader::load_text(const runtime::kernel& code) {
  const auto built = cache_.get({.source = code.source, .mode = code.mode, .uses_vocabulary = true});
  void* const function = built->function(runtime::entry_symbol);
  return examine(function, static_cast<const gpu_module&>(*built).variable(runtime::mailbox_symbol));
}

kernel_loader::loaded_kernel kernel_loader::examine(void* function, void* mailbox_pointer) {
  loaded_kernel loaded{.function = function, .launch = gpu_->api.launch};
  gpu_->connect_mailbox(mailbox_pointer);

  const auto attribute = [&](function_attribute which) {
    int value = 0;
    gpu_->check(gpu_->api.function_get_attribute(&value, which, loaded.function), "load a kernel");
    return value;
  };
  loaded.max_block_threads = attribute(function_attribute::max_block_threads);
  loaded.registers = attribute(function_attribute::registers);
  loaded.static_shared_bytes = static_cast<std::size_t>(attribute(function_attribute::static_shared_bytes));
  return loaded;
}

const kernel_loader::loaded_kernel& kernel_loader::find(const runtime::kernel& code) {
  std::unique_lock lock{kernels_mutex_};
  if (const auto known = kernels_.find(&code); known != kernels_.end()) return known->second;
  lock.unlock();
  const loaded_kernel loaded = load_kernel(code);
  lock.lock();
  return kernels_.try_emplace(&code, loaded).first->second;
}

const kernel_loader::loaded_kernel& kernel_loader::kernel_for(const runtime::kernel_launch& launch) {
  const loaded_kernel& loaded = find(*launch.code);
  if (launch.block_threads() > loaded.max_block_threads) {
    throw value_error(fmt::format(
        "queue.launch: kernel {} needs {} registers a thread, so on {} its limit is {} threads a block, not {}; "
        "use a smaller block",
        launch.code->name, loaded.registers, about_->id, loaded.max_block_threads, launch.block_threads()));
  }
  if (launch.shared_bytes + loaded.static_shared_bytes > about_->properties.max_shared_bytes) {
    throw value_error(fmt::format(
        "queue.launch: kernel {} has {} bytes of static shared memory and asks for {} more, but the limit on {} "
        "is {}; use smaller tiles",
        launch.code->name, loaded.static_shared_bytes, launch.shared_bytes, about_->id,
        about_->properties.max_shared_bytes));
  }
  return loaded;
}

}  // namespace lockstep::cuda
