#include "backends/hip/driver.hpp"

#include <lockstep/error.hpp>
#include <lockstep/settings.hpp>

#include "os/library_search.hpp"
#include "os/shared_library.hpp"

#include <fmt/core.h>

#include <array>
#include <cstdint>
#include <filesystem>

namespace lockstep::hip {
namespace {

constexpr int oldest_version = 5020;

constexpr cuda::vendor_names amd_names{
    .api = "hip",
    .platform = "HIP",
    .monitor = "rocm-smi",
    .debugger = "rocgdb",
    .allocator = "hipMalloc",
    .no_gpu = "AMD's runtime sees no GPU; check rocminfo, HIP_VISIBLE_DEVICES, and that you may use /dev/kfd"};

constinit runtime_calls api{};

os::shared_library open_runtime() {
  if (const std::string chosen = get_hip_runtime(); !chosen.empty()) {
    try {
      return os::shared_library{chosen};
    } catch (const device_error& problem) {
      throw device_error(
          fmt::format("cannot load AMD's runtime ({}); correct or unset LOCKSTEP_HIP_RUNTIME", problem.what()));
    }
  }
  // The runtime is slow to load, and no use without the kernel's driver, or WSL's.
  if (std::error_code ignored;
      !std::filesystem::exists("/dev/kfd", ignored) && !std::filesystem::exists("/dev/dxg", ignored)) {
    throw device_error("AMD's driver was not found (there is no /dev/kfd); if there is an AMD GPU, install ROCm");
  }
  // A program's own kernels are known only to the copy that it is linked with.
  if (const void* linked = os::find_global_symbol("hipInit")) return os::shared_library{os::file_holding(linked)};
  std::string reason;
  for (const std::string& path : os::rocm_candidates("amdhip64")) {
    try {
      return os::shared_library{path};
    } catch (const device_error& problem) {
      if (reason.empty()) reason = problem.what();
    }
  }
  throw device_error(fmt::format(
      "AMD's runtime was not found ({}); install ROCm, or set LOCKSTEP_HIP_RUNTIME to the path of libamdhip64.so",
      reason));
}

// HIP has a current device where CUDA has a current context. A device's "context" is one of these bytes.
constinit std::array<char, 1024> contexts{};
constinit thread_local std::array<int, 16> devices_before{};  // scopes of two GPUs nest only in a copy between them
constinit thread_local std::size_t pushed = 0;

status give_context(void** context, int device) {
  if (device < 0 || device >= std::ssize(contexts)) return invalid_device;
  *context = &contexts[static_cast<std::size_t>(device)];
  return status::success;
}

status enter(void* context) {
  return api.hipSetDevice(static_cast<int>(static_cast<char*>(context) - contexts.data()));
}

void adapt_contexts(cuda::driver& table) {
  table.primary_context_retain = give_context;
  table.context_get_current = [](void** context) {
    int device = -1;
    api.hipGetDevice(&device);
    return give_context(context, device);
  };
  table.context_set_current = enter;
  table.context_push = [](void* context) {
    status code = api.hipGetDevice(&devices_before.at(pushed));
    if (code == status::success) code = enter(context);
    if (code == status::success) ++pushed;
    return code;
  };
  table.context_pop = [](void**) { return api.hipSetDevice(devices_before[--pushed]); };
  table.context_synchronize = api.hipDeviceSynchronize;
  table.stream_context = [](void* stream, void** context) {
    return give_context(context, api.hipGetStreamDeviceId(stream));
  };
}

status get_attribute(int* value, cuda::device_attribute which, int device) {
  using theirs = cuda::device_attribute;
  struct row {
    theirs first;
    device_attribute ours;
    int count;
  };
  static constexpr row rows[] = {{theirs::max_block_x, device_attribute::max_block_x, 3},
                                 {theirs::max_grid_x, device_attribute::max_grid_x, 3},
                                 {theirs::max_block_threads, device_attribute::max_block_threads, 1},
                                 {theirs::multiprocessors, device_attribute::multiprocessors, 1},
                                 {theirs::max_shared_bytes, device_attribute::max_shared_bytes, 1},
                                 {theirs::warp_size, device_attribute::warp_size, 1}};
  for (const auto& [first, ours, count] : rows) {
    if (const int axis = static_cast<int>(which) - static_cast<int>(first); axis >= 0 && axis < count)
      return api.hipDeviceGetAttribute(value, device_attribute{static_cast<int>(ours) + axis}, device);
  }
  return status::not_found;
}

void adapt_devices(cuda::driver& table) {
  table.error_name = [](status code, const char** name) {
    *name = api.hipGetErrorName(code);
    return *name != nullptr ? status::success : status::not_found;
  };
  table.error_string = [](status code, const char** text) {
    *text = api.hipGetErrorString(code);
    return *text != nullptr ? status::success : status::not_found;
  };
  table.device_count = api.hipGetDeviceCount;
  table.device_get = api.hipDeviceGet;
  table.device_name = api.hipDeviceGetName;
  table.device_memory = api.hipDeviceTotalMem;
  table.device_get_attribute = get_attribute;
}

void adapt_memory(cuda::driver& table) {
  table.memory_info = api.hipMemGetInfo;
  table.memory_allocate = api.hipMalloc;
  table.memory_free = api.hipFree;
  table.host_allocate = [](void** address, std::size_t bytes, unsigned flags) {
    return api.hipHostMalloc(address, bytes, flags | host_coherent);  // kernels write to it while the host reads
  };
  table.host_free = api.hipHostFree;
  // For ordinary memory, ROCm 5 fails and ROCm 6 succeeds; their numbers for the types differ too.
  table.pointer_get_attributes = [](unsigned, cuda::pointer_attribute*, void** memory_type, const void* address) {
    pointer_attributes found{};
    if (api.hipPointerGetAttributes(&found, address) != status::success) api.hipGetLastError();
    *static_cast<unsigned*>(*memory_type) = found.on_device != nullptr ? 1 : 0;
    return status::success;
  };
  table.copy = [](void* destination, const void* source, std::size_t bytes, void* stream) {
    return api.hipMemcpyAsync(destination, source, bytes, copy_by_address, stream);
  };
  table.set_8 = api.hipMemsetD8Async;
  table.set_16 = api.hipMemsetD16Async;
  table.set_32 = api.hipMemsetD32Async;
}

void adapt_streams(cuda::driver& table) {
  table.stream_create = api.hipStreamCreateWithFlags;
  table.stream_destroy = api.hipStreamDestroy;
  table.stream_synchronize = api.hipStreamSynchronize;
  table.stream_wait_event = api.hipStreamWaitEvent;
  table.event_create = api.hipEventCreateWithFlags;
  table.event_destroy = api.hipEventDestroy;
  table.event_record = api.hipEventRecord;
  table.event_query = api.hipEventQuery;
  table.event_synchronize = api.hipEventSynchronize;
  table.event_elapsed = api.hipEventElapsedTime;
}

/// The hardware counts a grid's threads in 32 bits, and some runtimes let the count wrap.
void check_grid(extent grid, extent block) {
  for (const auto axis : {&extent::x, &extent::y, &extent::z}) {
    if (const std::uint64_t threads = std::uint64_t{grid.*axis} * block.*axis; threads > UINT32_MAX) {
      throw value_error(
          fmt::format("hip: a launch of {} threads along one axis is past an AMD GPU's limit of {}; let each thread "
                      "loop over several elements, or split the array",
                      threads, UINT32_MAX));
    }
  }
}

void adapt_kernels(cuda::driver& table) {
  table.module_load = api.hipModuleLoadData;
  table.module_function = api.hipModuleGetFunction;
  table.module_global = [](void** address, std::size_t* bytes, void* module, const char* name) {
    std::size_t unwanted = 0;  // ROCm 5 insists on giving it
    return api.hipModuleGetGlobal(address, bytes != nullptr ? bytes : &unwanted, module, name);
  };
  table.function_get_attribute = api.hipFuncGetAttribute;
  table.launch = [](void* function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                    unsigned block_y, unsigned block_z, unsigned shared_bytes, void* stream, void** arguments,
                    void** extra) {
    check_grid({grid_x, grid_y, grid_z}, {block_x, block_y, block_z});
    return api.hipModuleLaunchKernel(function, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, stream,
                                     arguments, extra);
  };
}

}  // namespace

cuda::driver load_driver() {
  const os::shared_library opened = open_runtime();
  try {
    runtime_calls found{};
#define LOCKSTEP_BIND(result, name, ...) opened.bind(found.name, #name);
    LOCKSTEP_HIP_CALLS(LOCKSTEP_BIND)
#undef LOCKSTEP_BIND
    api = found;
  } catch (const device_error& problem) {
    throw device_error(fmt::format("{}; install ROCm 5.2 or newer", problem.what()));
  }
  cuda::driver table{};
  table.names = &amd_names;
  for (const auto adapt : {adapt_devices, adapt_contexts, adapt_memory, adapt_streams, adapt_kernels}) adapt(table);

  const status code = api.hipInit(0);
  if (code == status::no_device || code == invalid_device) throw device_error(std::string{amd_names.no_gpu});
  if (code != status::success)
    throw device_error(fmt::format("AMD's runtime did not start: {}; check rocminfo", table.describe(code)));
  int version = 0;  // 50221153 for 5.2.21153
  api.hipRuntimeGetVersion(&version);
  table.version = version / 10'000'000 * 1000 + version / 100'000 % 100 * 10;
  if (table.version < oldest_version) {
    throw device_error(fmt::format("AMD's runtime is HIP {}, and {} is the least; install a newer ROCm",
                                   cuda::version_text(table.version), cuda::version_text(oldest_version)));
  }
  return table;
}

const runtime_calls& calls() { return api; }

std::string architecture_of(int ordinal) {
  // In each release's layout, it is the one such text after the GPU's name.
  std::string properties(properties_bytes, '\0');
  if (api.hipGetDeviceProperties(properties.data(), ordinal) != status::success) return {};
  const std::size_t start = properties.find("gfx", device_name_bytes);
  return start == std::string::npos ? "" : &properties[start];
}

status launch_symbol(void* symbol, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                     unsigned block_y, unsigned block_z, unsigned shared_bytes, void* stream, void** arguments,
                     void** /*extra*/) {
  const extent grid{grid_x, grid_y, grid_z}, block{block_x, block_y, block_z};
  check_grid(grid, block);
  return api.hipLaunchKernel(symbol, grid, block, arguments, shared_bytes, stream);
}

}  // namespace lockstep::hip
