// Stands in for libamdhip64 and hiprtc: four GPUs in host memory, on which all happens at once.
#include "hip/mock_runtime.hpp"

#include "backends/hip/calls.hpp"
#include "hip/played_gpu.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>

using namespace lockstep::testing;
namespace hip = lockstep::hip;

namespace {

constexpr int invalid_value = 1, out_of_memory = 2, invalid_handle = 400, not_found = 500;
constexpr std::size_t capacity = std::size_t{64} << 20;

struct amd_gpu {
  const char* target;
  int warp_size;
  bool runs_kernels;
};
amd_gpu gpus[] = {
    {"gfx90a:sramecc+:xnack-", 64, true}, {"gfx1100", 32, true}, {"gfx90a", 64, false}, {"gfx1100", 32, false}};
thread_local int current = 0;

mock_hip& state = *new mock_hip;
auto& blocks = *new std::map<const void*, std::size_t>;
/// The kernels and modules that do nothing are this.
void* idle = nullptr;

int planted(const char* call) { return state.failing == call ? state.failure : 0; }

/// A stream or an event is the address of its GPU, which must be the current one.
int on(const void* stream) { return stream == &gpus[current] ? 0 : invalid_handle; }

int put(auto* out, auto value) { return *out = value, 0; }

int set(void* start, auto value, std::size_t count, void* stream) {
  return std::fill_n(static_cast<decltype(value)*>(start), count, value), on(stream);
}

int allocate(void** address, std::size_t bytes) {
  if (bytes > capacity) return out_of_memory;
  blocks[*address = std::memset(std::aligned_alloc(256, (bytes + 255) / 256 * 256), 0, bytes)] = bytes;
  return 0;
}

int note_launch(const void* kernel, hip::extent grid, hip::extent block, std::size_t shared_bytes, void* stream) {
  state.last_kernel = kernel;
  state.last_launch = {grid.x, grid.y, grid.z, block.x, block.y, block.z, static_cast<unsigned>(shared_bytes)};
  return on(stream);
}

}  // namespace

extern "C" {

mock_hip* mock_hip_state() { return &state; }

int hipInit(unsigned) { return planted("hipInit"); }
int hipRuntimeGetVersion(int* version) { return put(version, state.version); }
int hipGetLastError() { return 0; }
const char* hipGetErrorName(int) { return "hipErrorMock"; }
const char* hipGetErrorString(int) { return "planted"; }

int hipGetDeviceCount(int* count) { return put(count, int{std::size(gpus)}); }
int hipDeviceGet(int* device, int ordinal) { return put(device, ordinal); }
int hipDeviceGetName(char* name, int size, int) { return std::strncpy(name, "Mock gfx", size), 0; }
int hipDeviceTotalMem(std::size_t* bytes, int) { return put(bytes, capacity); }
int hipDeviceGetAttribute(int* value, int which, int device) {
  const std::map<int, int> known{{26, 1024},  {27, 1024}, {28, 1024}, {29, 0x7fffffff}, {30, 65536},
                                 {31, 65535}, {56, 1024}, {63, 2},    {74, 65536},      {87, gpus[device].warp_size}};
  return known.contains(which) ? put(value, known.at(which)) : invalid_value;
}
int hipGetDeviceProperties(char* properties, int device) {
  constexpr int architecture_at = 396;
  std::strcpy(properties + architecture_at, gpus[device].target);
  return hipDeviceGetName(properties, 256, device);
}
int hipGetDevice(int* device) { return put(device, current); }
int hipSetDevice(int device) { return put(&current, device); }
int hipDeviceSynchronize() { return 0; }

int hipMemGetInfo(std::size_t* free, std::size_t* total) { return put(free, capacity) + put(total, capacity); }
int hipMalloc(void** address, std::size_t bytes) { return allocate(address, bytes); }
int hipHostMalloc(void** address, std::size_t bytes, unsigned) { return allocate(address, bytes); }
int hipFree(void* address) { return blocks.erase(address) == 1 ? std::free(address), 0 : invalid_value; }
int hipHostFree(void* address) { return hipFree(address); }
int hipPointerGetAttributes(hip::pointer_attributes* found, void* address) {
  return blocks.contains(address) ? put(&found->on_device, address) : invalid_value;
}
int hipMemcpyAsync(void* to, const void* from, std::size_t bytes, int kind, void* stream) {
  return kind == hip::copy_by_address ? std::memcpy(to, from, bytes), on(stream) : invalid_value;
}
int hipMemsetD8Async(void* to, unsigned char byte, std::size_t n, void* stream) { return set(to, byte, n, stream); }
int hipMemsetD16Async(void* to, unsigned short half, std::size_t n, void* stream) { return set(to, half, n, stream); }
int hipMemsetD32Async(void* to, int word, std::size_t n, void* stream) { return set(to, word, n, stream); }

int hipStreamCreateWithFlags(void** stream, unsigned) { return put(stream, &gpus[current]); }
int hipStreamDestroy(void* stream) { return on(stream); }
int hipGetStreamDeviceId(amd_gpu* stream) { return static_cast<int>(stream - gpus); }
int hipStreamSynchronize(void* stream) { return on(stream) + planted("hipStreamSynchronize"); }
int hipStreamWaitEvent(void* stream, amd_gpu* event, unsigned) {
  return event >= gpus && event < std::end(gpus) ? on(stream) : invalid_handle;
}
int hipEventCreateWithFlags(void** event, unsigned) { return put(event, &gpus[current]); }
int hipEventDestroy(void* event) { return on(event); }
int hipEventRecord(void* event, void* stream) { return on(event) + on(stream); }
int hipEventQuery(void* event) { return on(event); }
int hipEventSynchronize(void* event) { return on(event); }
int hipEventElapsedTime(float* milliseconds, void*, void*) { return put(milliseconds, 0.0F); }

// A code object is its source.
int hipModuleLoadData(void** module, const char* image) {
  return put(module, gpus[current].runs_kernels ? load_played(image) : static_cast<void*>(&idle));
}
int hipModuleGetFunction(void** function, void* module, const char* name) {
  *function = module == &idle ? module : played_kernel(module, name);
  return *function != nullptr ? 0 : not_found;
}
int hipModuleGetGlobal(void** address, std::size_t* bytes, void* module, const char* name) {
  return put(address, module == &idle ? module : played_variable(module, name)) + put(bytes, sizeof idle);
}
int hipFuncGetAttribute(int* value, int which, void*) { return put(value, which == 0 ? 1024 : 0); }
int hipModuleLaunchKernel(void* kernel, unsigned x, unsigned y, unsigned z, unsigned width, unsigned height,
                          unsigned depth, unsigned shared_bytes, void* stream, void** arguments, void**) {
  if (kernel != &idle) run_played(kernel, gpus[current].warp_size, {x, y, z}, {width, height, depth}, arguments);
  return note_launch(kernel, {x, y, z}, {width, height, depth}, shared_bytes, stream);
}

int hipGetSymbolAddress(void** address, void* symbol) { return put(address, symbol); }
int hipFuncGetAttributes(hip::function_attributes* found, const void*) {
  return put(&found->max_block_threads, 512) + put(&found->registers, 256) + planted("hipFuncGetAttributes");
}
int hipLaunchKernel(const void* kernel, hip::extent grid, hip::extent block, void**, std::size_t bytes, void* stream) {
  return note_launch(kernel, grid, block, bytes, stream);
}

const char* hiprtcGetErrorString(int) { return "HIPRTC_ERROR_MOCK"; }
int hiprtcCreateProgram(std::string** program, const char* source, const char*, int, const char**, const char**) {
  return put(program, new std::string{source});
}
int hiprtcDestroyProgram(std::string** program) { return delete *program, 0; }
int hiprtcCompileProgram(std::string* program, int count, const char** options) {
  static std::mutex mutex;  // the library compiles on several threads
  const std::scoped_lock lock{mutex};
  state.compiled.push_back({{options, options + count}, *program});
  return planted("hiprtcCompileProgram");
}
int hiprtcGetProgramLogSize(void*, std::size_t* bytes) { return put(bytes, sizeof "the log"); }
int hiprtcGetProgramLog(void*, char* log) { return std::strcpy(log, "the log"), 0; }
int hiprtcGetCodeSize(std::string* program, std::size_t* bytes) { return put(bytes, program->size()); }
int hiprtcGetCode(std::string* program, char* code) { return program->copy(code, program->size()), 0; }
}
