// Compiles only if what the back end declares for itself agrees with HIP's own headers.
#include "backends/hip/calls.hpp"

#include <hip/hip_runtime_api.h>
#include <hip/hiprtc.h>

#include <type_traits>

namespace lockstep::hip {
namespace {

/// Whether a call passes the two alike. `void` stands for whatever a pointer points to.
template <class Ours, class Theirs>
constexpr bool alike() {
  if constexpr (std::is_void_v<Ours>) {
    return true;
  } else if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs>) {
    return alike<std::remove_pointer_t<Ours>, std::remove_pointer_t<Theirs>>();
  } else {
    return sizeof(Ours) == sizeof(Theirs) && std::is_pointer_v<Ours> == std::is_pointer_v<Theirs> &&
           std::is_class_v<Ours> == std::is_class_v<Theirs> &&
           std::is_floating_point_v<Ours> == std::is_floating_point_v<Theirs>;
  }
}

template <class Function>
struct declared;
template <class Result, class... Ours>
struct declared<Result(Ours...)> {
  /// This leaves out the overloads that are templates.
  template <class TheirResult, class... Theirs>
  static constexpr bool matches(TheirResult (*)(Theirs...)) {
    return alike<Result, TheirResult>() && (alike<Ours, Theirs>() && ...);
  }
};

}  // namespace
}  // namespace lockstep::hip

using namespace lockstep::hip;
namespace cuda = lockstep::cuda;

// A function with C++ overloads beside it is picked out by its own type.
#define OVERLOADED(name, ...)                         \
  namespace plain {                                   \
  constexpr hipError_t (*name)(__VA_ARGS__) = ::name; \
  }
OVERLOADED(hipMalloc, void**, size_t)
OVERLOADED(hipHostMalloc, void**, size_t, unsigned)
OVERLOADED(hipGetSymbolAddress, void**, const void*)

namespace plain {
#define SAME_CALL(result, name, ...) static_assert(declared<result(__VA_ARGS__)>::matches(name), #name);
LOCKSTEP_HIP_CALLS(SAME_CALL)
LOCKSTEP_HIPRTC_CALLS(SAME_CALL)
}  // namespace plain

#define SAME(ours, theirs) static_assert(static_cast<int>(ours) == static_cast<int>(theirs))
SAME(status::success, hipSuccess);
SAME(status::out_of_memory, hipErrorOutOfMemory);
SAME(status::deinitialized, hipErrorDeinitialized);
SAME(status::no_device, hipErrorNoDevice);
SAME(status::no_binary_for_gpu, hipErrorNoBinaryForGpu);
SAME(status::not_found, hipErrorNotFound);
SAME(status::not_ready, hipErrorNotReady);
SAME(status::illegal_address, hipErrorIllegalAddress);
SAME(invalid_device, hipErrorInvalidDevice);
SAME(invalid_device_function, hipErrorInvalidDeviceFunction);
SAME(0, HIPRTC_SUCCESS);

SAME(device_attribute::max_block_x, hipDeviceAttributeMaxBlockDimX);
SAME(device_attribute::max_block_x, hipDeviceAttributeMaxBlockDimY - 1);
SAME(device_attribute::max_block_x, hipDeviceAttributeMaxBlockDimZ - 2);
SAME(device_attribute::max_grid_x, hipDeviceAttributeMaxGridDimX);
SAME(device_attribute::max_grid_x, hipDeviceAttributeMaxGridDimY - 1);
SAME(device_attribute::max_grid_x, hipDeviceAttributeMaxGridDimZ - 2);
SAME(device_attribute::max_block_threads, hipDeviceAttributeMaxThreadsPerBlock);
SAME(device_attribute::multiprocessors, hipDeviceAttributeMultiprocessorCount);
SAME(device_attribute::max_shared_bytes, hipDeviceAttributeMaxSharedMemoryPerBlock);
SAME(device_attribute::warp_size, hipDeviceAttributeWarpSize);

SAME(cuda::function_attribute::max_block_threads, HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
SAME(cuda::function_attribute::static_shared_bytes, HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
SAME(cuda::function_attribute::registers, HIP_FUNC_ATTRIBUTE_NUM_REGS);
SAME(cuda::stream_non_blocking, hipStreamNonBlocking);
SAME(cuda::event_without_timing, hipEventDisableTiming);
SAME(cuda::host_portable_and_mapped, hipHostMallocPortable | hipHostMallocMapped);
SAME(host_coherent, hipHostMallocCoherent);
SAME(copy_by_address, hipMemcpyDefault);

SAME(offsetof(function_attributes, max_block_threads), offsetof(hipFuncAttributes, maxThreadsPerBlock));
SAME(offsetof(function_attributes, registers), offsetof(hipFuncAttributes, numRegs));
SAME(offsetof(function_attributes, static_shared_bytes), offsetof(hipFuncAttributes, sharedSizeBytes));
SAME(offsetof(pointer_attributes, on_device), offsetof(hipPointerAttribute_t, devicePointer));
SAME(device_name_bytes, offsetof(hipDeviceProp_t, name) + sizeof(hipDeviceProp_t::name));
static_assert(sizeof(hipDeviceProp_t) <= properties_bytes &&
              offsetof(hipDeviceProp_t, gcnArchName) >= device_name_bytes);
