// What a GPU and the code that it loads ask of the driver.
#pragma once

#include <lockstep/inspect/compat.hpp>

#include <vector>

#include "inspect/compat/survey.hpp"

namespace lockstep::inspect::compat {

// The errors of CUDA that a verdict foretells, worded as cudaGetErrorName and cudaGetErrorString word them.
inline constexpr cuda_error insufficient_driver{35, "cudaErrorInsufficientDriver",
                                                "CUDA driver version is insufficient for CUDA runtime version"};
inline constexpr cuda_error no_device{100, "cudaErrorNoDevice", "no CUDA-capable device is detected"};
inline constexpr cuda_error invalid_image{200, "cudaErrorInvalidKernelImage", "device kernel image is invalid"};
inline constexpr cuda_error no_image{209, "cudaErrorNoKernelImageForDevice",
                                     "no kernel image is available for execution on the device"};
inline constexpr cuda_error invalid_ptx{218, "cudaErrorInvalidPtx", "a PTX JIT compilation failed"};
inline constexpr cuda_error unsupported_ptx{222, "cudaErrorUnsupportedPtxVersion",
                                            "the provided PTX was compiled with an unsupported toolchain."};

/// Something that only some drivers can do.
struct requirement {
  int oldest = 0;  ///< 0: it is newer than the tables
  int newest = 0;  ///< 0: every later one
  obstacle otherwise;
};

[[nodiscard]] std::string gencode_for(int capability);

/// In the order in which they would fail. `loaded` are the modules that fit.
[[nodiscard]] std::vector<requirement> requirements(const survey& facts, int capability,
                                                    const std::vector<const code_module*>& loaded);

}  // namespace lockstep::inspect::compat
