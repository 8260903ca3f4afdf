#include "backends/cuda/driver.hpp"

#include <lockstep/error.hpp>
#include <lockstep/settings.hpp>

#include "os/shared_library.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace lockstep::cuda {
namespace {

constexpr int oldest_version = 12000;

constexpr vendor_names nvidia_names{.api = "cuda",
                                    .platform = "CUDA",
                                    .monitor = "nvidia-smi",
                                    .debugger = "compute-sanitizer",
                                    .allocator = "cudaMalloc",
                                    .no_gpu = "NVIDIA's driver sees no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES"};

os::shared_library open_driver() {
  if (const std::string chosen = get_cuda_driver(); !chosen.empty()) {
    try {
      return os::shared_library{chosen};
    } catch (const device_error& problem) {
      throw device_error(
          fmt::format("cannot load NVIDIA's driver ({}); correct or unset LOCKSTEP_CUDA_DRIVER", problem.what()));
    }
  }
  std::string reason;
  // After the loader's own search: WSL, and the folder in which containers are given the driver.
  for (const char* path : {"libcuda.so.1", "/usr/lib/wsl/lib/libcuda.so.1", "/usr/local/nvidia/lib64/libcuda.so.1"}) {
    try {
      return os::shared_library{path};
    } catch (const device_error& problem) {
      if (reason.empty()) reason = problem.what();
    }
  }
  throw device_error(
      fmt::format("NVIDIA's driver was not found ({}); if there is an NVIDIA GPU, install the driver, or set "
                  "LOCKSTEP_CUDA_DRIVER to its path",
                  reason));
}

// The plain names of many calls are those of an interface with 32-bit sizes.
void bind_all(driver& api, const os::shared_library& from) {
  from.bind(api.init, "cuInit");
  from.bind(api.driver_version, "cuDriverGetVersion");
  from.bind(api.error_name, "cuGetErrorName");
  from.bind(api.error_string, "cuGetErrorString");
  from.bind(api.device_count, "cuDeviceGetCount");
  from.bind(api.device_get, "cuDeviceGet");
  from.bind(api.device_name, "cuDeviceGetName");
  from.bind(api.device_memory, "cuDeviceTotalMem_v2");
  from.bind(api.device_get_attribute, "cuDeviceGetAttribute");
  from.bind(api.primary_context_retain, "cuDevicePrimaryCtxRetain");
  from.bind(api.context_get_current, "cuCtxGetCurrent");
  from.bind(api.context_set_current, "cuCtxSetCurrent");
  from.bind(api.context_push, "cuCtxPushCurrent_v2");
  from.bind(api.context_pop, "cuCtxPopCurrent_v2");
  from.bind(api.context_synchronize, "cuCtxSynchronize");
  from.bind(api.memory_info, "cuMemGetInfo_v2");
  from.bind(api.memory_allocate, "cuMemAlloc_v2");
  from.bind(api.memory_free, "cuMemFree_v2");
  from.bind(api.host_allocate, "cuMemHostAlloc");
  from.bind(api.host_free, "cuMemFreeHost");
  from.bind(api.pointer_get_attributes, "cuPointerGetAttributes");
  from.bind(api.copy, "cuMemcpyAsync");
  from.bind(api.set_8, "cuMemsetD8Async");
  from.bind(api.set_16, "cuMemsetD16Async");
  from.bind(api.set_32, "cuMemsetD32Async");
  from.bind(api.stream_create, "cuStreamCreate");
  from.bind(api.stream_destroy, "cuStreamDestroy_v2");
  from.bind(api.stream_context, "cuStreamGetCtx");
  from.bind(api.stream_synchronize, "cuStreamSynchronize");
  from.bind(api.stream_wait_event, "cuStreamWaitEvent");
  from.bind(api.event_create, "cuEventCreate");
  from.bind(api.event_destroy, "cuEventDestroy_v2");
  from.bind(api.event_record, "cuEventRecord");
  from.bind(api.event_query, "cuEventQuery");
  from.bind(api.event_synchronize, "cuEventSynchronize");
  from.bind(api.event_elapsed, "cuEventElapsedTime");
  from.bind(api.module_load, "cuModuleLoadData");
  from.bind(api.module_function, "cuModuleGetFunction");
  from.bind(api.module_global, "cuModuleGetGlobal_v2");
  from.bind(api.function_get_attribute, "cuFuncGetAttribute");
  from.bind(api.function_set_attribute, "cuFuncSetAttribute");
  from.bind(api.launch, "cuLaunchKernel");
  from.bind(api.graph_create, "cuGraphCreate");
  from.bind(api.graph_destroy, "cuGraphDestroy");
  from.bind(api.graph_add_kernel, "cuGraphAddKernelNode");
  from.bind(api.graph_instantiate, "cuGraphInstantiateWithFlags");
  from.bind(api.executable_destroy, "cuGraphExecDestroy");
  from.bind(api.executable_set_kernel, "cuGraphExecKernelNodeSetParams");
  from.bind(api.executable_launch, "cuGraphLaunch");
}

std::string explain_failed_start(const driver& api, status code) {
  switch (code) {
    case status::no_device: return std::string{nvidia_names.no_gpu};
    case status::stub_library:
      return "the libcuda that was found is the toolkit's stub; take its folder out of LD_LIBRARY_PATH, and install "
             "the driver";
    case status::system_driver_mismatch:
      return "NVIDIA's driver and its kernel module differ in version; restart the machine after an update";
    default:
      return fmt::format(
          "NVIDIA's driver did not start: {}; check nvidia-smi, and that this is no fork of a process that "
          "used CUDA",
          api.describe(code));
  }
}

}  // namespace

driver load_driver() {
  const os::shared_library opened = open_driver();
  driver api{};
  api.names = &nvidia_names;
  try {
    bind_all(api, opened);
  } catch (const device_error& problem) {
    throw device_error(fmt::format("{}; install NVIDIA's driver 525 or newer", problem.what()));
  }
  if (const status code = api.init(0); code != status::success) throw device_error(explain_failed_start(api, code));
  api.driver_version(&api.version);
  if (api.version < oldest_version) {
    throw device_error(fmt::format("NVIDIA's driver is for CUDA {}, and {} is the least; install driver 525 or newer",
                                   version_text(api.version), version_text(oldest_version)));
  }
  return api;
}

bool driver::knows(const void* address) const {
  // The call for one attribute fails on ordinary memory, which compute-sanitizer would report.
  auto which = pointer_attribute::memory_type;
  unsigned type = 0;
  void* value = &type;
  return pointer_get_attributes(1, &which, &value, address) == status::success && type != 0;
}

std::string driver::describe(status code) const {
  const char* name = nullptr;
  const char* text = nullptr;
  if (error_name(code, &name) != status::success || error_string(code, &text) != status::success) {
    return fmt::format("{} error {}", names->platform, static_cast<int>(code));
  }
  return fmt::format("{} ({})", name, text);
}

bool is_sticky(status code) {
  constexpr std::array sticky{226, 700, 702, 710, 714, 715, 716, 717, 718, 719, 721, 810, 911};
  return std::ranges::binary_search(sticky, static_cast<int>(code));
}

std::string version_text(int version) { return fmt::format("{}.{}", version / 1000, version % 1000 / 10); }

}  // namespace lockstep::cuda
