// A user's kernel, and one launch of it, as a back end sees them.
#pragma once

#include <lockstep/detail/kernel_abi.hpp>
#include <lockstep/detail/parameter.hpp>
#include <lockstep/settings.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace lockstep::runtime {

/// It lives until the process ends, so its address names it.
struct kernel {
  std::string name;
  std::vector<detail::parameter_form> parameters;

  // Compiled with the program:
  detail::cpu_entry cpu = nullptr;
  detail::gpu_api built_for = detail::gpu_api::none;
  detail::gpu_resolver gpu = nullptr;

  // Or from text, which needs the kernel vocabulary and defines the two symbols below:
  std::string source;
  math_mode mode = math_mode::reproducible;
};

inline constexpr const char* entry_symbol = "lockstep_entry";
inline constexpr const char* mailbox_symbol = "lockstep_mailbox";

/// A user's text with the entry point for its function `name` added: the `source` of a kernel. A fingerprint of 0
/// matches any parameters.
[[nodiscard]] std::string kernel_source(std::string_view text, std::string_view name, std::size_t parameters,
                                        unsigned long long fingerprint);

struct kernel_launch {
  const kernel* code = nullptr;
  std::array<std::int64_t, 3> grid{};
  std::array<int, 3> block{};
  std::size_t shared_bytes = 0;
  void** arguments = nullptr;  ///< one address for each parameter, valid during the call

  [[nodiscard]] std::int64_t blocks() const { return grid[0] * grid[1] * grid[2]; }
  [[nodiscard]] int block_threads() const { return block[0] * block[1] * block[2]; }
};

}  // namespace lockstep::runtime
