// The host's C++ compiler, and loading what it makes.
#pragma once

#include "runtime/kernel_cache.hpp"

namespace lockstep::cpu {

class host_toolchain final : public runtime::toolchain {
public:
  [[nodiscard]] static bool installed();

  [[nodiscard]] std::string identity(const runtime::compile_request& request) override;
  [[nodiscard]] std::string build(const runtime::compile_request& request) override;
  [[nodiscard]] std::shared_ptr<const runtime::module> load(const std::string& binary) override;
};

}  // namespace lockstep::cpu
