// Compiles OpenCL C with the device's driver.
#pragma once

#include "backends/opencl/context.hpp"
#include "runtime/jit/kernel_cache.hpp"

namespace lockstep::opencl {

/// What `module::function` points to.
struct kernel {
  handle code;
  number buffers;  ///< its arguments before the last
};

class compiler final : public runtime::toolchain {
public:
  /// `lacks` is a set of `runtime::ability`.
  compiler(context& owner, unsigned lacks) : owner_(&owner), lacks_(lacks) {}

  [[nodiscard]] std::string identity(const runtime::compile_request& request) override;
  [[nodiscard]] std::string build(const runtime::compile_request& request) override;
  [[nodiscard]] std::shared_ptr<const runtime::module> load(const std::string& binary) override;

private:
  [[nodiscard]] std::string options(math_mode mode) const;

  context* owner_;
  unsigned lacks_;
  std::mutex mutex_;  ///< not every driver survives two builds at once
};

}  // namespace lockstep::opencl
