// The `cuda` devices: what is particular to NVIDIA's GPUs. Their kernels come from NVRTC and from the CUDA runtime.
#include <lockstep/error.hpp>

#include "backends/cuda/device.hpp"
#include "backends/cuda/nvrtc.hpp"
#include "runtime/registry.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace lockstep::cuda {
namespace {

/// 90 for sm_90.
int architecture_of(const context& gpu, int ordinal) {
  return 10 * attribute_of(gpu, ordinal, device_attribute::major) + attribute_of(gpu, ordinal, device_attribute::minor);
}

class nvidia_kernels final : public kernel_loader_with<nvrtc> {
public:
  nvidia_kernels(context& gpu, const runtime::device_description& about, int ordinal)
      : kernel_loader_with(gpu, about), architecture_(architecture_of(gpu, ordinal)) {}

private:
  [[nodiscard]] nvrtc open_compiler() override { return nvrtc{architecture_, gpu().api.version}; }
  [[nodiscard]] std::string ptx(const runtime::compile_request& request) override {
    return compiler().compile(request, nvrtc::output::ptx);
  }
  [[nodiscard]] loaded_kernel load_kernel(const runtime::kernel& code) override;
  [[nodiscard]] loaded_kernel load_built(const runtime::kernel& code);
  void check_loaded(status code, const runtime::kernel& kernel) const;

  int architecture_;
};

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

runtime::peak_rates nvidia_peak(const context& gpu, int ordinal) {
  const auto attribute = [&](device_attribute which) -> double { return attribute_of(gpu, ordinal, which); };
  try {
    const int architecture = architecture_of(gpu, ordinal);
    const int lanes = architecture == 60 || (architecture >= 70 && architecture <= 80) ? 64 : 128;  // of an SM
    const double operations =
        attribute(device_attribute::multiprocessors) * lanes * attribute(device_attribute::clock_kilohertz) * 1e3;
    // The memory moves data on both edges of its clock.
    return {2 * attribute(device_attribute::memory_kilohertz) * 1e3 * attribute(device_attribute::memory_bus_bits) / 8,
            operations, operations / std::max(attribute(device_attribute::float32_to_float64_ratio), 1.0)};
  } catch (const device_error&) {
    return {};
  }
}

runtime::discovery discover() {
  const auto architecture = [](const context& gpu, int ordinal) {
    return fmt::format("sm_{}", architecture_of(gpu, ordinal));
  };
  return discover_gpus({load_driver, architecture, make_loader<nvidia_kernels>, nvidia_peak});
}

const runtime::backend_registration registration{{.api = "cuda",
                                                  .preference = 10,
                                                  .discover = discover,
                                                  .kernels = detail::gpu_api::cuda,
                                                  .compute_units = "SMs",
                                                  .mpi_support_query = "MPIX_Query_cuda_support"}};

}  // namespace
}  // namespace lockstep::cuda
