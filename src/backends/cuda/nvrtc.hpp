// NVIDIA's run-time compiler, found at run time. It needs neither a GPU nor a driver.
#pragma once

#include "os/shared_library.hpp"
#include "runtime/jit/kernel_cache.hpp"

#include <cstdint>

#include <lockstep/error.hpp>

namespace lockstep::cuda {

class nvrtc {
public:
  enum class output : std::uint8_t { loadable, ptx };

  /// The newest NVRTC whose output this driver can load and that knows this architecture (90 for sm_90). Throws
  /// `missing_compiler`, which says what to install.
  explicit nvrtc(int architecture, int driver_version = 13000);

  [[nodiscard]] std::string identity(const runtime::compile_request& request) const;
  /// `loadable` is a cubin, or PTX for a GPU that is newer than this NVRTC. Throws `compile_error`.
  [[nodiscard]] std::string compile(const runtime::compile_request& request, output wanted = output::loadable) const;

private:
  /// Throws `device_error` if this one will not do.
  void adopt(const os::shared_library& opened, int architecture, int driver_version);
  [[nodiscard]] std::vector<std::string> options(const runtime::compile_request& request) const;

  int (*create_)(void** program, const char* source, const char* name, int headers, const char* const* texts,
                 const char* const* names) = nullptr;
  int (*destroy_)(void** program) = nullptr;
  int (*compile_)(void* program, int count, const char* const* options) = nullptr;
  const char* (*error_string_)(int result) = nullptr;

  struct product {
    int (*size)(void* program, std::size_t* bytes) = nullptr;
    int (*copy)(void* program, char* bytes) = nullptr;
    [[nodiscard]] std::string of(void* program) const;
  };
  product log_, ptx_, cubin_;

  std::string file_identity_;
  std::string_view substitutes_;  ///< source for the built-ins that this release lacks
  int architecture_ = 0;
  bool makes_cubin_ = true;
};

}  // namespace lockstep::cuda
