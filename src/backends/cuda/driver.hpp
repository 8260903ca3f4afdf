// NVIDIA's driver interface, found at run time. The declarations are those of CUDA 12.0, and need no toolkit.
#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>

namespace lockstep::cuda {

/// `CUresult`; the runtime's `cudaError_t` agrees on all of these.
enum class status : int {
  success = 0,
  out_of_memory = 2,
  deinitialized = 4,
  stub_library = 34,
  insufficient_driver = 35,
  no_device = 100,
  no_binary_for_gpu = 209,
  invalid_ptx = 218,
  unsupported_ptx_version = 222,
  not_found = 500,
  not_ready = 600,
  illegal_address = 700,
  launch_timeout = 702,
  system_driver_mismatch = 803,
};

enum class device_attribute : int {
  max_block_threads = 1,
  max_block_x = 2,  // y and z follow
  max_grid_x = 5,   // likewise
  warp_size = 10,
  clock_kilohertz = 13,
  multiprocessors = 16,
  has_watchdog = 17,
  memory_kilohertz = 36,
  memory_bus_bits = 37,
  major = 75,
  minor = 76,
  float32_to_float64_ratio = 87,
  max_shared_bytes = 97,
};

enum class function_attribute : int {
  max_block_threads = 0,
  static_shared_bytes = 1,
  registers = 4,
  max_dynamic_shared_bytes = 8
};
enum class pointer_attribute : int { memory_type = 2, device_ordinal = 9 };

inline constexpr unsigned stream_non_blocking = 1;
inline constexpr unsigned event_without_timing = 2;
inline constexpr unsigned host_portable_and_mapped = 1 | 2;

/// How messages name a vendor's software.
struct vendor_names {
  std::string_view api, platform;                 ///< "cuda", "CUDA"
  std::string_view monitor, debugger, allocator;  ///< "nvidia-smi", "compute-sanitizer", "cudaMalloc"
  std::string_view no_gpu;                        ///< with the remedy
};

/// `CUDA_KERNEL_NODE_PARAMS_v1`.
struct kernel_node {
  void* function;
  std::array<unsigned, 3> grid, block;
  unsigned shared_bytes;
  void **arguments, **extra;
};

/// The `hip` back end fills this table too, but for the calls that only NVIDIA's own code makes.
/// Contexts, streams, events, modules and functions are all `void*`, and so are device addresses.
struct driver {
  status (*init)(unsigned flags);
  status (*driver_version)(int* version);
  status (*error_name)(status code, const char** name);
  status (*error_string)(status code, const char** text);

  status (*device_count)(int* count);
  status (*device_get)(int* device, int ordinal);
  status (*device_name)(char* name, int capacity, int device);
  status (*device_memory)(std::size_t* bytes, int device);
  status (*device_get_attribute)(int* value, device_attribute which, int device);

  status (*primary_context_retain)(void** context, int device);
  status (*context_get_current)(void** context);
  status (*context_set_current)(void* context);
  status (*context_push)(void* context);
  status (*context_pop)(void** context);
  status (*context_synchronize)();

  status (*memory_info)(std::size_t* free, std::size_t* total);
  status (*memory_allocate)(void** address, std::size_t bytes);
  status (*memory_free)(void* address);
  status (*host_allocate)(void** address, std::size_t bytes, unsigned flags);
  status (*host_free)(void* address);
  status (*pointer_get_attributes)(unsigned count, pointer_attribute* which, void** values, const void* address);
  status (*copy)(void* destination, const void* source, std::size_t bytes, void* stream);
  status (*set_8)(void* destination, unsigned char value, std::size_t count, void* stream);
  status (*set_16)(void* destination, unsigned short value, std::size_t count, void* stream);
  status (*set_32)(void* destination, unsigned value, std::size_t count, void* stream);

  status (*stream_create)(void** stream, unsigned flags);
  status (*stream_destroy)(void* stream);
  status (*stream_context)(void* stream, void** context);
  status (*stream_synchronize)(void* stream);
  status (*stream_wait_event)(void* stream, void* event, unsigned flags);

  status (*event_create)(void** event, unsigned flags);
  status (*event_destroy)(void* event);
  status (*event_record)(void* event, void* stream);
  status (*event_query)(void* event);
  status (*event_synchronize)(void* event);
  status (*event_elapsed)(float* milliseconds, void* start, void* stop);

  status (*module_load)(void** module, const void* image);
  status (*module_function)(void** function, void* module, const char* name);
  status (*module_global)(void** address, std::size_t* bytes, void* module, const char* name);
  status (*function_get_attribute)(int* value, function_attribute which, void* function);
  status (*function_set_attribute)(void* function, function_attribute which, int value);
  status (*launch)(void* function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                   unsigned block_y, unsigned block_z, unsigned shared_bytes, void* stream, void** arguments,
                   void** extra);

  // Null where the back end has no graphs.
  status (*graph_create)(void** graph, unsigned flags);
  status (*graph_destroy)(void* graph);
  status (*graph_add_kernel)(void** node, void* graph, void* const* after, std::size_t count,
                             const kernel_node* kernel);
  status (*graph_instantiate)(void** executable, void* graph, unsigned long long flags);
  status (*executable_destroy)(void* executable);
  status (*executable_set_kernel)(void* executable, void* node, const kernel_node* kernel);
  status (*executable_launch)(void* executable, void* stream);

  int version;  ///< 13000 for CUDA 13.0
  const vendor_names* names;

  /// "CUDA_ERROR_ILLEGAL_ADDRESS (an illegal memory access was encountered)"
  [[nodiscard]] std::string describe(status code) const;
  /// Whether the address is in device, managed or pinned memory.
  [[nodiscard]] bool knows(const void* address) const;
};

/// Loads and initialises the driver. Throws `device_error`, which says what to do.
[[nodiscard]] driver load_driver();

/// Whether the context is lost after this error.
[[nodiscard]] bool is_sticky(status code);

/// "13.0"
[[nodiscard]] std::string version_text(int version);

}  // namespace lockstep::cuda
