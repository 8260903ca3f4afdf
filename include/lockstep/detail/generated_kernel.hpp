// Kernels that a translator writes, whose parameters are known only while the program runs.
#pragma once

#include <lockstep/detail/launch.hpp>

#include <span>
#include <string>
#include <string_view>

namespace lockstep::detail {

struct generated_kernel {
  std::string_view source;    ///< as for `ls::compile`
  std::string_view function;  ///< the one to launch
  std::string_view name;      ///< in errors, reports and the profile
};

/// Like `ls::compile`, but the caller answers for the parameters being the function's.
[[nodiscard]] const runtime::kernel& compile_generated(device first_on, const generated_kernel& text,
                                                       std::span<const parameter_form> parameters);

/// What NVRTC makes of it for an architecture, such as 90, in the current math mode. Needs no GPU.
[[nodiscard]] std::string ptx_of(const generated_kernel& text, std::size_t parameters, int architecture);

/// While one lives, what kernels print is kept, and does not go to standard output.
class print_capture {
public:
  print_capture();
  print_capture(const print_capture&) = delete;
  print_capture& operator=(const print_capture&) = delete;
  ~print_capture();

  /// The text that has arrived since the last call.
  [[nodiscard]] static std::string take();
};

}  // namespace lockstep::detail
