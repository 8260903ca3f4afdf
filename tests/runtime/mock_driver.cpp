// Stands in for libcuda: two GPUs of 64 MiB, on which copies happen at once and kernels do nothing. Both have
// slow float64, and the second drives a display.
//
// MOCK_FAIL="cuLaunchKernel=700" makes one call fail so, and MOCK_VERSION sets the driver's version.
#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>

namespace {

constexpr std::size_t capacity = std::size_t{64} << 20;
constexpr int invalid_value = 1, out_of_memory = 2, invalid_context = 201;

struct gpu {
  std::map<const void*, std::size_t> blocks;
  std::size_t used = 0;
};

gpu* const gpus = new gpu[2];
thread_local gpu* current = nullptr;
thread_local gpu* below = nullptr;

int planted(const std::string& call) {
  const char* const failure = std::getenv("MOCK_FAIL");
  return failure != nullptr && std::string{failure}.starts_with(call + '=') ? std::atoi(failure + call.size() + 1) : 0;
}

/// A stream is the address of its GPU, and may only be used in that GPU's context.
int on(const void* stream) { return stream == current ? 0 : invalid_context; }

template <class T, class Value>
int give(T* out, Value value) {
  *out = static_cast<T>(value);
  return 0;
}

template <class T>
int set(void* destination, T value, std::size_t count, const void* stream) {
  if (reinterpret_cast<std::uintptr_t>(destination) % sizeof(T) != 0) return invalid_value;
  std::fill_n(static_cast<T*>(destination), count, value);
  return on(stream);
}

}  // namespace

extern "C" {

int cuInit(unsigned) { return planted("cuInit"); }
int cuDriverGetVersion(int* version) {
  const char* const chosen = std::getenv("MOCK_VERSION");
  return give(version, chosen != nullptr ? std::atoi(chosen) : 13000);
}
int cuGetErrorName(int, const char** name) { return give(name, "MOCK_ERROR"); }
int cuGetErrorString(int, const char** text) { return give(text, "planted"); }

int cuDeviceGetCount(int* count) { return give(count, 2); }
int cuDeviceGet(int* device, int ordinal) { return give(device, ordinal); }
int cuDeviceGetName(char* name, int size, int device) {
  return std::snprintf(name, size, "Mock %d", device) < 0 ? 1 : 0;
}
int cuDeviceTotalMem_v2(std::size_t* bytes, int) { return give(bytes, capacity); }
int cuDeviceGetAttribute(int* value, int which, int device) {
  if (constexpr int has_watchdog = 17; which == has_watchdog) return give(value, device == 1);
  const std::map<int, int> known{{1, 1024},     {2, 1024},     {3, 1024}, {4, 64}, {5, 0x7fffffff}, {6, 65535},
                                 {7, 65535},    {10, 32},      {16, 4},   {75, 8}, {76, 6},         {97, 101376},
                                 {13, 1000000}, {36, 1000000}, {37, 256}, {87, 64}};
  return known.contains(which) ? give(value, known.at(which)) : invalid_value;
}

int cuDevicePrimaryCtxRetain(void** context, int device) { return give(context, &gpus[device]); }
int cuCtxGetCurrent(void** context) { return give(context, current); }
int cuCtxSetCurrent(void* context) { return give(&current, context); }
int cuCtxPushCurrent_v2(void* context) { return give(&below, current) + give(&current, context); }
int cuCtxPopCurrent_v2(void**) { return give(&current, below); }
int cuCtxSynchronize() { return planted("cuCtxSynchronize"); }

int cuMemGetInfo_v2(std::size_t* free, std::size_t* total) {
  return give(free, capacity - current->used) + give(total, capacity);
}
int cuMemAlloc_v2(void** address, std::size_t bytes) {
  if (bytes > capacity - current->used) return out_of_memory;
  *address = std::aligned_alloc(256, bytes);
  current->used += current->blocks[*address] = bytes;
  return 0;
}
int cuMemFree_v2(void* address) {
  current->used -= current->blocks.extract(address).mapped();
  std::free(address);
  return 0;
}
int cuMemHostAlloc(void** address, std::size_t bytes, unsigned) { return posix_memalign(address, 256, bytes); }
int cuMemFreeHost(void* address) {
  std::free(address);
  return 0;
}
int cuPointerGetAttributes(unsigned, int* which, void** value, const void* address) {
  constexpr int device_ordinal = 9, no_device = -2;
  const auto is_inside = [&](const auto& block) {
    return reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(block.first) < block.second;
  };
  if (*which != device_ordinal)
    return give(static_cast<unsigned*>(*value), std::ranges::any_of(current->blocks, is_inside) ? 2 : 0);
  for (const int ordinal : {0, 1})
    if (std::ranges::any_of(gpus[ordinal].blocks, is_inside)) return give(static_cast<int*>(*value), ordinal);
  return give(static_cast<int*>(*value), no_device);
}
int cuMemcpyAsync(void* destination, const void* source, std::size_t bytes, void* stream) {
  std::memcpy(destination, source, bytes);
  return on(stream);
}
int cuMemsetD8Async(void* to, unsigned char value, std::size_t count, void* stream) {
  return set(to, value, count, stream);
}
int cuMemsetD16Async(void* to, unsigned short value, std::size_t count, void* stream) {
  return set(to, value, count, stream);
}
int cuMemsetD32Async(void* to, unsigned value, std::size_t count, void* stream) {
  return set(to, value, count, stream);
}

int cuStreamCreate(void** stream, unsigned) { return give(stream, current); }
int cuStreamDestroy_v2(void*) { return 0; }
int cuStreamGetCtx(void* stream, void** context) { return give(context, stream); }
int cuStreamSynchronize(void* stream) { return on(stream) + planted("cuStreamSynchronize"); }
int cuStreamWaitEvent(void* stream, void*, unsigned) { return on(stream); }

int cuEventCreate(void** event, unsigned) { return give(event, current); }
int cuEventDestroy_v2(void*) { return 0; }
int cuEventRecord(void* event, void* stream) { return event == stream ? on(stream) : invalid_context; }
int cuEventQuery(void*) { return 0; }
int cuEventSynchronize(void*) { return 0; }
int cuEventElapsedTime(float* milliseconds, void*, void*) { return give(milliseconds, 0); }

int cuModuleLoadData(void** module, const void*) { return give(module, current); }
int cuModuleGetFunction(void** function, void* module, const char*) { return give(function, module); }
int cuModuleGetGlobal_v2(void** address, std::size_t*, void*, const char*) {
  static void* variable = nullptr;
  return give(address, static_cast<void*>(&variable));
}
/// Every kernel has 128 registers a thread, and so 512 threads a block at most.
int cuFuncGetAttribute(int* value, int which, void*) { return give(value, which == 0 ? 512 : which == 4 ? 128 : 0); }
int cuFuncSetAttribute(void*, int, int) { return 0; }

/// A test may set this. It gets the grid, the block and the shared bytes, and the address of each argument.
void (*mock_on_launch)(const unsigned* sizes, void** arguments) = nullptr;

int cuLaunchKernel(void*, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x, unsigned block_y,
                   unsigned block_z, unsigned shared_bytes, void* stream, void** arguments, void**) {
  const unsigned sizes[] = {grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes};
  if (mock_on_launch != nullptr) mock_on_launch(sizes, arguments);
  return on(stream) + planted("cuLaunchKernel");
}

/// A test may read these.
int mock_graphs_built = 0, mock_graph_launches = 0, mock_graph_updates = 0;

int cuGraphCreate(void** graph, unsigned) { return give(graph, current); }
int cuGraphDestroy(void*) { return 0; }
int cuGraphAddKernelNode(void** node, void* graph, const void*, std::size_t, const void*) { return give(node, graph); }
int cuGraphInstantiateWithFlags(void** executable, void* graph, unsigned long long) {
  ++mock_graphs_built;
  return give(executable, graph);
}
int cuGraphExecDestroy(void*) { return 0; }
int cuGraphExecKernelNodeSetParams(void*, void*, const void*) {
  ++mock_graph_updates;
  return 0;
}
int cuGraphLaunch(void*, void* stream) {
  ++mock_graph_launches;
  return on(stream);
}
}
