// The host's C++ compiler, and loading what it makes.
#pragma once

#include "runtime/jit/kernel_cache.hpp"

#include <vector>

namespace lockstep::cpu {

/// Empty if it is not installed. As in a makefile, the setting may be several words: "ccache g++".
[[nodiscard]] std::vector<std::string> compiler_command();

/// All flags of a compile but those that name the processor.
[[nodiscard]] std::vector<std::string> portable_flags(const runtime::compile_request& request);

/// With these the checker sees each load, store and barrier as the source has it, and knows its line.
[[nodiscard]] std::vector<std::string> instrumenting_flags();
inline constexpr const char* instrumenting_link_flag = "-Wl,--wrap=memcpy,--wrap=memmove,--wrap=memset";

class host_toolchain final : public runtime::toolchain {
public:
  [[nodiscard]] static bool installed();

  [[nodiscard]] std::string identity(const runtime::compile_request& request) override;
  [[nodiscard]] std::string build(const runtime::compile_request& request) override;
  [[nodiscard]] std::shared_ptr<const runtime::module> load(const std::string& binary) override;
};

}  // namespace lockstep::cpu
