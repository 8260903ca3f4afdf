// The errors of CUDA that a verdict foretells, worded as cudaGetErrorName and cudaGetErrorString word them.
#pragma once

#include <lockstep/inspect/compat.hpp>

namespace lockstep::inspect::compat {

inline constexpr cuda_error insufficient_driver{35, "cudaErrorInsufficientDriver",
                                                "CUDA driver version is insufficient for CUDA runtime version"};
inline constexpr cuda_error no_device{100, "cudaErrorNoDevice", "no CUDA-capable device is detected"};
inline constexpr cuda_error invalid_image{200, "cudaErrorInvalidKernelImage", "device kernel image is invalid"};
inline constexpr cuda_error no_image{209, "cudaErrorNoKernelImageForDevice",
                                     "no kernel image is available for execution on the device"};
inline constexpr cuda_error invalid_ptx{218, "cudaErrorInvalidPtx", "a PTX JIT compilation failed"};
inline constexpr cuda_error unsupported_ptx{222, "cudaErrorUnsupportedPtxVersion",
                                            "the provided PTX was compiled with an unsupported toolchain."};

}  // namespace lockstep::inspect::compat
