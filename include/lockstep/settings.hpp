// Process-wide settings. Each starts from its environment variable, which is read when the setting is first used;
// a bad value there throws `value_error`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace lockstep {

enum class math_mode : std::uint8_t {
  reproducible,  ///< generated code gives the same bits on every device
  strict,        ///< matmul and FFT do too, and whatever cannot is an error
  fast,          ///< multiply-adds may fuse, and hardware approximations may stand in
};

[[nodiscard]] std::string_view to_string(math_mode mode);

/// `LOCKSTEP_MATH`: the mode of array operations recorded, and source compiled, from now on.
[[nodiscard]] math_mode get_math_mode();
void set_math_mode(math_mode mode);
void set_math_mode(std::string_view name);

/// `LOCKSTEP_THREADS`: how many threads the CPU device runs at once. 0 restores the default: one for each core that
/// the process's affinity and CPU quota allow.
[[nodiscard]] int get_thread_count();
void set_thread_count(int threads);

/// `LOCKSTEP_CPU_WARP_SIZE`: the warp of kernels on the CPU, 32 (the default) or 64.
[[nodiscard]] int get_cpu_warp_size();
void set_cpu_warp_size(int threads);

/// `LOCKSTEP_FLUSH_BOUND`: the most array operations that a thread keeps pending; 16384 by default, and at least 256.
[[nodiscard]] int get_flush_bound();
void set_flush_bound(int operations);

/// `LOCKSTEP_ALWAYS_COMPILE` (0 or 1): whether the CPU compiles even array work that is quicker to interpret.
[[nodiscard]] bool get_always_compile();
void set_always_compile(bool always);

/// `LOCKSTEP_CACHE_DIR`: where compiled kernels are kept; by default `lockstep` in the user's cache folder.
[[nodiscard]] std::string get_cache_dir();
void set_cache_dir(std::string_view folder);

/// `LOCKSTEP_CACHE_LIMIT` ("500M", "2G"): the bytes that the folder may hold, 1 GiB by default. 0 keeps nothing.
[[nodiscard]] std::size_t get_cache_limit();
void set_cache_limit(std::size_t bytes);

/// `LOCKSTEP_DUMP`: what to write to standard error, a comma-separated list of `ir`, `plan`, `source` and `ptx`.
[[nodiscard]] std::string get_dump();
void set_dump(std::string_view topics);

/// `LOCKSTEP_CXX`, else `CXX`, else `c++`: the program that compiles kernels for the CPU. Empty restores that choice.
[[nodiscard]] std::string get_host_compiler();
void set_host_compiler(std::string_view program);

/// `LOCKSTEP_CUDA_DRIVER`: the path of `libcuda.so.1`; empty means to search. Set it before any GPU is looked for.
[[nodiscard]] std::string get_cuda_driver();
void set_cuda_driver(std::string_view path);

/// `LOCKSTEP_NVRTC`: the path of `libnvrtc.so`; empty means to search. Set it before a GPU first compiles.
[[nodiscard]] std::string get_nvrtc();
void set_nvrtc(std::string_view path);

/// `LOCKSTEP_HIP_RUNTIME`: the path of `libamdhip64.so`; empty means to search. Set it before any GPU is looked for.
[[nodiscard]] std::string get_hip_runtime();
void set_hip_runtime(std::string_view path);

/// `LOCKSTEP_HIPRTC`: the path of the library that holds hiprtc; empty means to search. Set it before a GPU first
/// compiles.
[[nodiscard]] std::string get_hiprtc();
void set_hiprtc(std::string_view path);

}  // namespace lockstep
