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
      throw compile_error(fmt::format("cuda: the source defines no extern \"C\" function {}", name));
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

const nvrtc& kernel_loader::compiler() {
  const std::scoped_lock lock{mutex_};
  if (!compiler_) compiler_.emplace(architecture_, gpu_->api.version);
  return *compiler_;
}

bool kernel_loader::has_compiler() {
  try {
    static_cast<void>(compiler());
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
        fmt::format("{}: this NVRTC has no machine code for sm_{}, and the driver is too old for its PTX; update both",
                    about_->id, architecture_));
  }
  gpu_->check(code, "load a compiled kernel");
  return std::make_shared<gpu_module>(*gpu_, handle);
}

void kernel_loader::check_loaded(status code, const runtime::kernel& kernel) const {
  const auto refuse = [&](std::string_view why, std::string_view otherwise) {
    throw device_error(fmt::format(
        "queue.launch: kernel {0} cannot run on {1} ({2}): {3}. Rebuild with `lockstep build --target sm_{4}` "
        "(nvcc: -gencode arch=compute_{4},code=sm_{4}; CMake: -DCMAKE_CUDA_ARCHITECTURES={4}){5}",
        kernel.name, about_->id, about_->name, why, architecture_, otherwise));
  };
  if (kernel.gpu == nullptr) refuse("it was compiled for the CPU alone", ", or use the cpu device");
  if (code == status::no_binary_for_gpu) refuse("the program has no kernel image for this GPU", "");
  if (code == status::unsupported_ptx_version) {
    refuse(fmt::format("it has only PTX, of a version unsupported by this driver for {}", about_->properties.driver),
           ", or update the driver");
  }
  if (code == status::insufficient_driver) {
    throw device_error(fmt::format(
        "queue.launch: kernel {} was built with a newer toolkit than this driver for {} supports; update the "
        "driver, or rebuild with the toolkit of that version",
        kernel.name, about_->properties.driver));
  }
  gpu_->check(code, "load kernel " + kernel.name);
}

kernel_loader::loaded_kernel kernel_loader::load_kernel(const runtime::kernel& code) {
  loaded_kernel loaded;
  void* mailbox_pointer = nullptr;
  if (code.source.empty()) {
    check_loaded(code.gpu != nullptr ? status{code.gpu(&loaded.function, &mailbox_pointer)} : status::success, code);
  } else {
    const auto built = compile({.source = code.source, .mode = code.mode, .uses_vocabulary = true});
    loaded.function = built->function(runtime::entry_symbol);
    mailbox_pointer = static_cast<const gpu_module&>(*built).variable(runtime::mailbox_symbol);
  }
  gpu_->connect_mailbox(mailbox_pointer);

  const auto attribute = [&](function_attribute which) {
    int value = 0;
    gpu_->check(gpu_->api.function_get_attribute(&value, which, loaded.function), "load a kernel");
    return value;
  };
  loaded.max_block_threads = attribute(function_attribute::max_block_threads);
  loaded.registers = attribute(function_attribute::registers);
  loaded.static_shared_bytes = static_cast<std::size_t>(attribute(function_attribute::static_shared_bytes));
  // CUDA wants to be asked for more than 48 KiB. The permission costs nothing until a launch uses it.
  const std::size_t room = about_->properties.max_shared_bytes - loaded.static_shared_bytes;
  gpu_->check(gpu_->api.function_set_attribute(loaded.function, function_attribute::max_dynamic_shared_bytes,
                                               static_cast<int>(room)),
              "load a kernel");
  return loaded;
}

const kernel_loader::loaded_kernel& kernel_loader::find(const runtime::kernel& code) {
  std::unique_lock lock{mutex_};
  if (const auto known = kernels_.find(&code); known != kernels_.end()) return known->second;
  lock.unlock();
  const loaded_kernel loaded = load_kernel(code);
  lock.lock();
  return kernels_.try_emplace(&code, loaded).first->second;
}

void* kernel_loader::function_for(const runtime::kernel_launch& launch) {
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
  return loaded.function;
}

}  // namespace lockstep::cuda
