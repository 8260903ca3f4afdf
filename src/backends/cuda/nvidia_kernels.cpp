#include "backends/cuda/nvidia_kernels.hpp"

#include <lockstep/error.hpp>

#include <fmt/core.h>

namespace lockstep::cuda {

const nvrtc& nvidia_kernels::compiler() {
  const std::scoped_lock lock{mutex_};
  if (!compiler_) compiler_.emplace(architecture_, gpu().api.version);
  return *compiler_;
}

void nvidia_kernels::check_loaded(status code, const runtime::kernel& kernel) const {
  const auto refuse = [&](std::string_view why, std::string_view otherwise) {
    throw device_error(fmt::format(
        "queue.launch: kernel {0} cannot run on {1} ({2}): {3}. Rebuild with `lockstep build --target sm_{4}` "
        "(nvcc: -gencode arch=compute_{4},code=sm_{4}; CMake: -DCMAKE_CUDA_ARCHITECTURES={4}){5}",
        kernel.name, about().id, about().name, why, architecture_, otherwise));
  };
  if (kernel.gpu == nullptr) refuse("it was compiled for the CPU alone", ", or use the cpu device");
  if (kernel.built_for == detail::gpu_api::hip) refuse("it was compiled for AMD's GPUs", ", or use the cpu device");
  if (code == status::no_binary_for_gpu) refuse("the program has no kernel image for this GPU", "");
  if (code == status::unsupported_ptx_version) {
    refuse(fmt::format("it has only PTX, of a version unsupported by this driver for {}", about().properties.driver),
           ", or update the driver");
  }
  if (code == status::insufficient_driver) {
    throw device_error(fmt::format(
        "queue.launch: kernel {} was built with a newer toolkit than this driver for {} supports; update the "
        "driver, or rebuild with the toolkit of that version",
        kernel.name, about().properties.driver));
  }
  gpu().check(code, "load kernel " + kernel.name);
}

kernel_loader::loaded_kernel nvidia_kernels::load_built(const runtime::kernel& code) {
  void *function = nullptr, *mailbox_pointer = nullptr;
  const bool is_ours = code.built_for == detail::gpu_api::cuda;
  check_loaded(is_ours ? status{code.gpu(&function, &mailbox_pointer)} : status::success, code);
  return examine(function, mailbox_pointer);
}

kernel_loader::loaded_kernel nvidia_kernels::load_kernel(const runtime::kernel& code) {
  const loaded_kernel loaded = code.source.empty() ? load_built(code) : load_text(code);
  // CUDA wants to be asked for more than 48 KiB. The permission costs nothing until a launch uses it.
  const std::size_t room = about().properties.max_shared_bytes - loaded.static_shared_bytes;
  gpu().check(gpu().api.function_set_attribute(loaded.function, function_attribute::max_dynamic_shared_bytes,
                                               static_cast<int>(room)),
              "load a kernel");
  return loaded;
}

}  // namespace lockstep::cuda
