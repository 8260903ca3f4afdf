// NVIDIA's GPUs, toolkits, PTX versions and drivers. What the tables do not list is unknown, not absent.
#pragma once

#include <compare>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace lockstep::inspect {

/// Of PTX, or of CUDA. 0.0 is none.
struct version {
  int major = 0, minor = 0;

  friend auto operator<=>(version, version) = default;
};

/// What code was compiled for.
struct target {
  int capability = 0;  ///< 90 for compute capability 9.0; 0 is none
  char suffix = 0;     ///< 'a': that capability alone; 'f': its family; or 0

  friend auto operator<=>(target, target) = default;
};

/// "8.5"
[[nodiscard]] std::string to_string(version number);
/// "sm_90a"
[[nodiscard]] std::string to_string(target code);
/// From "sm_90", "sm_90a" or "compute_100f".
[[nodiscard]] std::optional<target> parse_target(std::string_view name);

/// A release of CUDA.
struct toolkit {
  version cuda;
  version ptx;     ///< the `.version` that it writes
  int driver = 0;  ///< the branch that came with it, such as 535: the first that can compile that PTX
};

/// Oldest first.
[[nodiscard]] std::span<const toolkit> toolkits();
/// The first that writes this `.version`, or null.
[[nodiscard]] const toolkit* find_toolkit(version ptx);

/// A compute capability. Sizes are in bytes.
struct architecture {
  int capability = 0;
  std::string_view name;      ///< "Hopper"
  std::string_view examples;  ///< "H100, H200, GH200"
  version first_ptx;          ///< the first `.version` that can name it
  int first_driver = 0;       ///< the first branch that knows it; 0 if that is older than every listed toolkit
  int last_driver = 0;        ///< the last branch that knows it; 0 while it is supported
  bool is_tegra = false;      ///< a Jetson, which shares machine code with no other GPU

  // What limits occupancy. A warp's registers are allotted 256 at a time, from one of the SM's four quarters.
  int threads_per_sm = 0;
  int blocks_per_sm = 0;
  int registers_per_sm = 0;
  int shared_per_sm = 0;
  int shared_per_block = 0;  ///< at most, on request
  int shared_reserved = 0;   ///< what the system adds to each block's
  int shared_unit = 0;       ///< a block's share is rounded up to this
};

/// Oldest first.
[[nodiscard]] std::span<const architecture> architectures();
/// Null if it is not listed.
[[nodiscard]] const architecture* find_architecture(int capability);

/// A product, with its vendor's peak figures for the commonest variant. A fused multiply-add is two operations.
struct gpu_model {
  std::string_view name;  ///< "H100"
  int capability = 0;
  int multiprocessors = 0;
  double bytes_per_second = 0;
  double float32_per_second = 0;  ///< without tensor cores
  double float64_per_second = 0;  ///< without tensor cores
  double tensor_per_second = 0;   ///< dense float16 products on tensor cores; 0 without them
};

[[nodiscard]] std::span<const gpu_model> gpu_models();
/// By a name as people or drivers write it: "h100", "RTX-4090", "NVIDIA A100-SXM4-80GB". Null if it is not listed.
[[nodiscard]] const gpu_model* find_gpu(std::string_view name);
/// The best known product of a compute capability, or null.
[[nodiscard]] const gpu_model* typical_gpu(int capability);

/// The compute capability that "sm_90", "9.0", "90", "H100" or "hopper" means. Throws `value_error`.
[[nodiscard]] int parse_gpu(std::string_view name);

}  // namespace lockstep::inspect
