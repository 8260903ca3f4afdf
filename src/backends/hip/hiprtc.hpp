// AMD's run-time compiler, found at run time. It needs no GPU.
#pragma once

#include "backends/hip/calls.hpp"
#include "runtime/jit/kernel_cache.hpp"

#include <filesystem>

namespace lockstep::hip {

class hiprtc {
public:
  /// For an architecture such as "gfx90a". It prefers the release of the runtime in that file. Throws
  /// `missing_compiler`, which says what to install.
  explicit hiprtc(std::string architecture, const std::filesystem::path& runtime = {});

  [[nodiscard]] std::string identity(const runtime::compile_request& request) const;
  /// A code object. Throws `compile_error`.
  [[nodiscard]] std::string compile(const runtime::compile_request& request) const;

private:
  [[nodiscard]] std::vector<std::string> options(const runtime::compile_request& request) const;

  compiler_calls api_{};
  std::string architecture_;
  std::string file_identity_;
};

/// What precedes generated code and routines: detail/amdgcn.hpp, and cuda_names.cuh.
extern const std::string_view preamble;

}  // namespace lockstep::hip
