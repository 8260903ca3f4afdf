// Kernels for one of NVIDIA's GPUs, from NVRTC and from the CUDA runtime.
#pragma once

#include "backends/cuda/device.hpp"
#include "backends/cuda/nvrtc.hpp"

namespace lockstep::cuda {

class nvidia_kernels final : public kernel_loader {
public:
  nvidia_kernels(context& gpu, const runtime::device_description& about, int ordinal)
      : kernel_loader(gpu, about), architecture_(architecture_of(gpu, ordinal)) {}

private:
  void find_compiler() override { static_cast<void>(compiler()); }
  [[nodiscard]] std::string identity(const runtime::compile_request& request) override {
    return compiler().identity(request);
  }
  [[nodiscard]] std::string build(const runtime::compile_request& request) override {
    return compiler().compile(request);
  }
  [[nodiscard]] std::string ptx(const runtime::compile_request& request) override {
    return compiler().compile(request, nvrtc::output::ptx);
  }
  [[nodiscard]] loaded_kernel load_kernel(const runtime::kernel& code) override;

  [[nodiscard]] const nvrtc& compiler();
  [[nodiscard]] loaded_kernel load_built(const runtime::kernel& code);
  void check_loaded(status code, const runtime::kernel& kernel) const;

  int architecture_;
  os::process_mutex mutex_;
  std::optional<nvrtc> compiler_;
};

}  // namespace lockstep::cuda
