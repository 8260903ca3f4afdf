// The interface between the runtime and a back end. Vendor types stay behind it.
#pragma once

#include <lockstep/device.hpp>
#include <lockstep/settings.hpp>

#include "runtime/command_list.hpp"

#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace lockstep::libraries {
class provider;
}

namespace lockstep::runtime {

class event;
class memory_pool;
struct kernel;
struct kernel_launch;
struct verdict;

/// How a device runs generated code.
enum class execution_model : std::uint8_t {
  interpreted,  ///< it generates none
  simd,         ///< host threads call functions that work on vectors
  simt,         ///< a grid of threads, grouped in warps
};

/// What the array compiler must know of a device.
struct code_target {
  execution_model model = execution_model::interpreted;
  std::string_view dialect;  ///< "vector-c++", "cuda", "hip" or "opencl"
  int vector_bytes = 0;      ///< simd: the widest vector register
  int vector_registers = 0;  ///< simd: how many of those there are
  int cache_bytes = 0;       ///< simd: what a core has to itself
  int warp_size = 0;         ///< simt; 0 if threads cannot shuffle
  int workers = 1;           ///< pool threads now, or multiprocessors
  unsigned lacks = 0;        ///< a set of `ability`
  int float64_ratio = 2;     ///< simt: the float32 operations that it does in the time of one in float64
  bool watchdog = false;     ///< simt: the system ends a launch after about two seconds, so each must be short
};

/// Device memory from the pool, aligned to 256 bytes. It may be dropped while work that uses it is still queued on
/// the default stream: the pool reuses it in stream order. A stream therefore holds no reference to it.
class memory {
public:
  virtual ~memory() = default;
  [[nodiscard]] virtual std::byte* data() const = 0;
  [[nodiscard]] virtual std::size_t bytes() const = 0;
  /// For work on any other stream: once dropped, the memory is not reused before this point.
  virtual void keep_until(std::shared_ptr<event> /*point*/) {}
  /// Throws if it is a buffer's, and the host has that mapped in a way that clashes with this use.
  virtual void refuse_if_mapped(bool /*writes*/, std::string_view /*call*/) const {}

  /// The array layer's note that its content may have come from a failed check.
  std::shared_ptr<runtime::verdict> verdict;
};

/// Compiled and loaded source. It stays loaded until the process ends.
class module {
public:
  virtual ~module() = default;
  /// An `extern "C"` function: its address on a host device, the handle that `stream::launch` takes on a GPU.
  [[nodiscard]] virtual void* function(const char* name) const = 0;
};

/// A point in a stream.
class event {
public:
  virtual ~event() = default;
  [[nodiscard]] virtual bool done() const = 0;
  /// Also throws, once, what went wrong in earlier work.
  virtual void wait() const = 0;
  /// Leaves what went wrong for a later wait to throw.
  virtual void wait_quietly() const noexcept = 0;
  /// Both come from `record_time` on one device, and are done.
  [[nodiscard]] virtual double seconds_since(const event& start) const = 0;
  [[nodiscard]] virtual void* native_handle() const { return nullptr; }
};

/// An in-order, asynchronous queue of work. Any thread may call it.
class stream : public launcher {
public:
  /// Has finished with `source`, ordinary host memory, when it returns.
  virtual void upload(std::byte* destination, const void* source, std::size_t bytes) = 0;
  /// Waits for earlier work, and has filled `destination` when it returns.
  virtual void download(void* destination, const std::byte* source, std::size_t bytes) = 0;
  /// Within the device, at its full bandwidth. The two do not overlap.
  virtual void copy(std::byte* destination, const std::byte* source, std::size_t bytes) = 0;
  /// Like `copy`, but uncounted, and either side may be from a `host_pool` or on another device of this back end.
  virtual void transfer(std::byte* destination, const std::byte* source, std::size_t bytes) = 0;
  /// Writes `count` copies of `pattern`.
  virtual void fill(std::byte* destination, std::span<const std::byte> pattern, std::size_t count) = 0;

  /// Runs the whole list so many times. A back end overrides this where it can do better than launch by launch.
  virtual void replay(const std::shared_ptr<const command_list>& commands, std::int64_t times) {
    for (; times > 0; --times) commands->play(*this);
  }
  /// Runs a user's kernel. The shape is within the device's limits, and is not empty.
  virtual void launch_kernel(const kernel_launch& launch) = 0;

  [[nodiscard]] virtual std::shared_ptr<event> record() = 0;
  /// An event that also notes when it was reached.
  [[nodiscard]] virtual std::shared_ptr<event> record_time() = 0;
  /// A point after all that Lockstep has submitted. Unlike `record`, safe once a borrowed stream's owner destroyed it.
  [[nodiscard]] virtual std::shared_ptr<event> mark() { return record(); }
  /// Holds back later work until the point. The caller waits only for an event of another back end.
  virtual void wait_for(const std::shared_ptr<event>& point) = 0;
  /// Also throws, once, what went wrong in earlier work.
  virtual void synchronize() = 0;
  [[nodiscard]] virtual void* native_handle() const { return nullptr; }
};

struct device_description {
  std::string id;
  std::string name;
  std::string api;
  bool is_accelerator = false;
  device_properties properties;
};

/// What a device can do at best, for the profile. 0 means unknown.
struct peak_rates {
  double bytes_per_second = 0;
  double operations_per_second = 0;       ///< instructions on float32 elements
  double wide_operations_per_second = 0;  ///< on float64 elements
};

/// One device. It lives until the process ends.
class device {
public:
  virtual ~device() = default;

  /// As `LOCKSTEP_DEVICE` spells it: "cpu", "cuda:0", "reference".
  [[nodiscard]] const std::string& id() const { return description().id; }
  [[nodiscard]] virtual const device_description& description() const = 0;
  [[nodiscard]] virtual code_target target() const = 0;
  /// May measure for a tenth of a second.
  [[nodiscard]] virtual peak_rates peak() { return {}; }
  /// The vendor's BLAS, FFT and LAPACK, or null if the device has none.
  [[nodiscard]] virtual libraries::provider* math_libraries() { return nullptr; }

  /// The stream on which arrays compute.
  [[nodiscard]] virtual stream& default_stream() = 0;
  [[nodiscard]] virtual std::shared_ptr<stream> make_stream() = 0;
  /// Someone else's stream, which stays theirs. Throws `value_error` where the back end has no such thing.
  [[nodiscard]] virtual std::shared_ptr<stream> borrow_stream(void* native) = 0;
  /// Waits for every stream.
  virtual void synchronize() = 0;

  /// Throws `out_of_memory`.
  [[nodiscard]] std::shared_ptr<memory> allocate(std::size_t bytes);
  [[nodiscard]] virtual memory_pool& pool() = 0;
  /// Host memory that `stream::transfer` can reach. No stream orders its reuse: see `memory::keep_until`.
  [[nodiscard]] virtual memory_pool& host_pool() = 0;
  [[nodiscard]] virtual std::size_t memory_free() = 0;
  /// Throws `value_error` if the back end can tell that this device's kernels cannot use the address.
  virtual void check_pointer(const void* /*address*/) {}

  /// Through the kernel cache. Threads may compile at once. Throws `compile_error` or `missing_compiler`.
  [[nodiscard]] virtual std::shared_ptr<const module> compile(const std::string& source, math_mode mode) = 0;
  /// Whether `compile` would find the source in memory or in the cache folder, and so would be quick.
  [[nodiscard]] virtual bool is_compiled(const std::string& /*source*/, math_mode /*mode*/) { return false; }
  /// Whether `compile` has a compiler to call.
  [[nodiscard]] virtual bool has_compiler() = 0;
  /// Compiles and loads a user's kernel now, not at its first launch.
  virtual void prepare(const kernel& code) = 0;
};

/// What a back end found.
struct discovery {
  std::vector<device*> devices;
  std::string why_none;  ///< with the remedy
};

}  // namespace lockstep::runtime
