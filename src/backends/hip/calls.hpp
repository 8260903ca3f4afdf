// AMD's HIP runtime, found at run time. These declarations hold from ROCm 5.2 on, and need none of its headers.
#pragma once

#include "backends/cuda/driver.hpp"

#include <cstddef>

namespace lockstep::hip {

/// `hipError_t` has CUDA's numbers.
using cuda::status;
inline constexpr status invalid_device_function{98}, invalid_device{101};

enum class device_attribute : int {
  max_block_x = 26,  // y and z follow
  max_grid_x = 29,   // likewise
  max_block_threads = 56,
  multiprocessors = 63,
  max_shared_bytes = 74,
  warp_size = 87,
};

inline constexpr int copy_by_address = 4;
inline constexpr unsigned host_coherent = 0x40000000;

/// `hipDeviceProp_t` varies with the release. It starts with the GPU's name, and is smaller than this.
inline constexpr std::size_t device_name_bytes = 256, properties_bytes = 8192;

struct extent {
  unsigned x, y, z;
};

struct function_attributes {
  int binary_version, cache_mode;
  std::size_t constant_bytes, local_bytes;
  int max_dynamic_shared_bytes, max_block_threads, registers, carveout, ptx_version;
  std::size_t static_shared_bytes;
};

struct pointer_attributes {
  int memory_type, device;
  void *on_device, *on_host;
  int is_managed;
  unsigned flags;
};

/// Each function's result, name and parameters. A test compares the list with HIP's own header.
#define LOCKSTEP_HIP_CALLS(X)                                                                                          \
  X(status, hipInit, unsigned)                                                                                         \
  X(status, hipRuntimeGetVersion, int*)                                                                                \
  X(status, hipGetLastError, void)                                                                                     \
  X(const char*, hipGetErrorName, status)                                                                              \
  X(const char*, hipGetErrorString, status)                                                                            \
  X(status, hipGetDeviceCount, int*)                                                                                   \
  X(status, hipDeviceGet, int*, int)                                                                                   \
  X(status, hipDeviceGetName, char*, int, int)                                                                         \
  X(status, hipDeviceTotalMem, std::size_t*, int)                                                                      \
  X(status, hipDeviceGetAttribute, int*, device_attribute, int)                                                        \
  X(status, hipGetDeviceProperties, void*, int)                                                                        \
  X(status, hipGetDevice, int*)                                                                                        \
  X(status, hipSetDevice, int)                                                                                         \
  X(status, hipDeviceSynchronize, void)                                                                                \
  X(status, hipMemGetInfo, std::size_t*, std::size_t*)                                                                 \
  X(status, hipMalloc, void**, std::size_t)                                                                            \
  X(status, hipFree, void*)                                                                                            \
  X(status, hipHostMalloc, void**, std::size_t, unsigned)                                                              \
  X(status, hipHostFree, void*)                                                                                        \
  X(status, hipPointerGetAttributes, pointer_attributes*, const void*)                                                 \
  X(status, hipMemcpyAsync, void*, const void*, std::size_t, int, void*)                                               \
  X(status, hipMemsetD8Async, void*, unsigned char, std::size_t, void*)                                                \
  X(status, hipMemsetD16Async, void*, unsigned short, std::size_t, void*)                                              \
  X(status, hipMemsetD32Async, void*, unsigned, std::size_t, void*)                                                    \
  X(status, hipStreamCreateWithFlags, void**, unsigned)                                                                \
  X(status, hipStreamDestroy, void*)                                                                                   \
  X(int, hipGetStreamDeviceId, void*)                                                                                  \
  X(status, hipStreamSynchronize, void*)                                                                               \
  X(status, hipStreamWaitEvent, void*, void*, unsigned)                                                                \
  X(status, hipEventCreateWithFlags, void**, unsigned)                                                                 \
  X(status, hipEventDestroy, void*)                                                                                    \
  X(status, hipEventRecord, void*, void*)                                                                              \
  X(status, hipEventQuery, void*)                                                                                      \
  X(status, hipEventSynchronize, void*)                                                                                \
  X(status, hipEventElapsedTime, float*, void*, void*)                                                                 \
  X(status, hipModuleLoadData, void**, const void*)                                                                    \
  X(status, hipModuleGetFunction, void**, void*, const char*)                                                          \
  X(status, hipModuleGetGlobal, void**, std::size_t*, void*, const char*)                                              \
  X(status, hipFuncGetAttribute, int*, cuda::function_attribute, void*)                                                \
  X(status, hipModuleLaunchKernel, void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void*, \
    void**, void**)                                                                                                    \
  X(status, hipGetSymbolAddress, void**, const void*)                                                                  \
  X(status, hipFuncGetAttributes, function_attributes*, const void*)                                                   \
  X(status, hipLaunchKernel, const void*, extent, extent, void**, std::size_t, void*)

/// The same for hiprtc, whose functions return 0 for success.
#define LOCKSTEP_HIPRTC_CALLS(X)                                                                 \
  X(const char*, hiprtcGetErrorString, int)                                                      \
  X(int, hiprtcCreateProgram, void**, const char*, const char*, int, const char**, const char**) \
  X(int, hiprtcDestroyProgram, void**)                                                           \
  X(int, hiprtcCompileProgram, void*, int, const char**)                                         \
  X(int, hiprtcGetProgramLogSize, void*, std::size_t*)                                           \
  X(int, hiprtcGetProgramLog, void*, char*)                                                      \
  X(int, hiprtcGetCodeSize, void*, std::size_t*)                                                 \
  X(int, hiprtcGetCode, void*, char*)

#define LOCKSTEP_DECLARE(result, name, ...) result (*name)(__VA_ARGS__);
struct runtime_calls {
  LOCKSTEP_HIP_CALLS(LOCKSTEP_DECLARE)
};
struct compiler_calls {
  LOCKSTEP_HIPRTC_CALLS(LOCKSTEP_DECLARE)
};
#undef LOCKSTEP_DECLARE

}  // namespace lockstep::hip
