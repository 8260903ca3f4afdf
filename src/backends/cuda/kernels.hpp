// Code for one GPU: compiling it, loading it, and what is known of each user's kernel.
#pragma once

#include "backends/cuda/context.hpp"
#include "runtime/jit/kernel_cache.hpp"
#include "runtime/kernel.hpp"

#include <optional>

namespace lockstep::cuda {

/// Each vendor adds its compiler, and a way to load the kernels that were built with the program.
class kernel_loader : public runtime::toolchain {
public:
  kernel_loader(context& gpu, const runtime::device_description& about) : gpu_(&gpu), about_(&about) {}

  [[nodiscard]] runtime::kernel_cache& cache() { return cache_; }
  [[nodiscard]] bool has_compiler();

  struct loaded_kernel {
    void* function = nullptr;
    decltype(driver::launch) launch = nullptr;
    int max_block_threads = 0;
    int registers = 0;
    std::size_t static_shared_bytes = 0;
  };
  /// Both need a `context::scope`.
  [[nodiscard]] const loaded_kernel& find(const runtime::kernel& code);
  /// Also throws `value_error` if this kernel cannot have such a block.
  [[nodiscard]] const loaded_kernel& kernel_for(const runtime::kernel_launch& launch);

protected:
  [[nodiscard]] context& gpu() const { return *gpu_; }
  [[nodiscard]] const runtime::device_description& about() const { return *about_; }

  [[nodiscard]] loaded_kernel load_text(const runtime::kernel& code);
  /// Connects a module's function to the mailbox, and asks what it needs.
  [[nodiscard]] loaded_kernel examine(void* function, void* mailbox_pointer);

private:
  /// Throws `missing_compiler`.
  virtual void find_compiler() = 0;
  [[nodiscard]] virtual loaded_kernel load_kernel(const runtime::kernel& code) = 0;
  [[nodiscard]] std::shared_ptr<const runtime::module> load(const std::string& binary) final;

  context* gpu_;
  const runtime::device_description* about_;
  runtime::kernel_cache cache_{*this};

  os::process_mutex kernels_mutex_;
  std::unordered_map<const runtime::kernel*, loaded_kernel> kernels_;
};

/// Looks for the vendor's run-time compiler when that is first needed.
template <class Compiler>
class kernel_loader_with : public kernel_loader {
protected:
  using kernel_loader::kernel_loader;

  [[nodiscard]] const Compiler& compiler() {
    const std::scoped_lock lock{mutex_};
    if (!compiler_) compiler_ = open_compiler();
    return *compiler_;
  }

private:
  [[nodiscard]] virtual Compiler open_compiler() = 0;
  void find_compiler() final { static_cast<void>(compiler()); }
  [[nodiscard]] std::string identity(const runtime::compile_request& request) final {
    return compiler().identity(request);
  }
  [[nodiscard]] std::string build(const runtime::compile_request& request) final { return compiler().compile(request); }

  os::process_mutex mutex_;
  std::optional<Compiler> compiler_;
};

}  // namespace lockstep::cuda
