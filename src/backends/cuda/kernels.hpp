// Code for one GPU: compiling it, loading it, and what is known of each user's kernel.
#pragma once

#include "backends/cuda/context.hpp"
#include "backends/cuda/nvrtc.hpp"
#include "runtime/kernel.hpp"

#include <optional>

namespace lockstep::cuda {

class kernel_loader final : private runtime::toolchain {
public:
  kernel_loader(context& gpu, const runtime::device_description& about, int architecture)
      : gpu_(&gpu), about_(&about), architecture_(architecture) {}

  [[nodiscard]] std::shared_ptr<const runtime::module> compile(const runtime::compile_request& request) {
    return cache_.get(request);
  }
  [[nodiscard]] bool has_compiler();

  struct loaded_kernel {
    void* function = nullptr;
    int max_block_threads = 0;
    int registers = 0;
    std::size_t static_shared_bytes = 0;
  };
  /// Both need a `context::scope`.
  [[nodiscard]] const loaded_kernel& find(const runtime::kernel& code);
  /// Also throws `value_error` if this kernel cannot have such a block.
  [[nodiscard]] void* function_for(const runtime::kernel_launch& launch);

private:
  [[nodiscard]] std::string identity(const runtime::compile_request& request) override {
    return compiler().identity(request);
  }
  [[nodiscard]] std::string build(const runtime::compile_request& request) override {
    return compiler().compile(request);
  }
  [[nodiscard]] std::string ptx(const runtime::compile_request& request) override {
    return compiler().compile(request, nvrtc::output::ptx);
  }
  [[nodiscard]] std::shared_ptr<const runtime::module> load(const std::string& binary) override;

  [[nodiscard]] const nvrtc& compiler();
  [[nodiscard]] loaded_kernel load_kernel(const runtime::kernel& code);
  void check_loaded(status code, const runtime::kernel& kernel) const;

  context* gpu_;
  const runtime::device_description* about_;
  int architecture_;
  runtime::kernel_cache cache_{*this};

  runtime::process_mutex mutex_;
  std::optional<nvrtc> compiler_;
  std::unordered_map<const runtime::kernel*, loaded_kernel> kernels_;
};

}  // namespace lockstep::cuda
