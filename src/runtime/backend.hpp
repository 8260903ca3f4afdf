// The seam between the runtime and a back end. Vendor types stay behind it.
#pragma once

#include <lockstep/settings.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace lockstep::runtime {

/// How a device runs generated code.
enum class execution_model : std::uint8_t {
  interpreted,  ///< it generates none
  simd,         ///< host threads call functions that work on vectors
  simt,         ///< a grid of threads, grouped in warps
};

/// What the array compiler must know of a device.
struct code_target {
  execution_model model = execution_model::interpreted;
  std::string_view dialect;  ///< "vector-c++" or "cuda"
  int vector_bytes = 0;      ///< simd: the widest vector register
  int vector_registers = 0;  ///< simd: how many of those there are
  int warp_size = 0;         ///< simt
  int workers = 1;           ///< pool threads now, or multiprocessors
};

/// Device memory from the pool, aligned to 256 bytes. It may be dropped while work that uses it is still queued on
/// the default stream: the pool reuses it in stream order. A stream therefore holds no reference to it.
class memory {
public:
  virtual ~memory() = default;
  [[nodiscard]] virtual std::byte* data() const = 0;
  [[nodiscard]] virtual std::size_t bytes() const = 0;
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
  virtual void wait() const = 0;
};

/// An in-order, asynchronous queue of work. Any thread may call it.
class stream {
public:
  virtual ~stream() = default;

  /// Has finished with `source`, ordinary host memory, when it returns.
  virtual void upload(std::byte* destination, const void* source, std::size_t bytes) = 0;
  /// Waits for earlier work, and has filled `destination` when it returns.
  virtual void download(void* destination, const std::byte* source, std::size_t bytes) = 0;
  /// Within the device, at its full bandwidth.
  virtual void copy(std::byte* destination, const std::byte* source, std::size_t bytes) = 0;

  /// simt: runs a function whose one parameter is a struct with these bytes, on a one-dimensional grid.
  virtual void launch(void* function, std::int64_t blocks, int threads, std::span<const std::byte> parameter) = 0;
  /// simd: calls `task` once for each number in [0, count), from the pool's threads as they become free.
  virtual void run_tasks(std::int64_t count, std::function<void(std::int64_t)> task) = 0;

  [[nodiscard]] virtual std::shared_ptr<event> record() = 0;
  virtual void synchronize() = 0;
};

/// One device. It lives until the process ends.
class device {
public:
  virtual ~device() = default;

  /// As `LOCKSTEP_DEVICE` spells it: "cpu", "cuda:0", "reference".
  [[nodiscard]] virtual const std::string& id() const = 0;
  [[nodiscard]] virtual code_target target() const = 0;
  /// The stream on which arrays compute.
  [[nodiscard]] virtual stream& default_stream() = 0;

  /// Throws `out_of_memory`.
  [[nodiscard]] virtual std::shared_ptr<memory> allocate(std::size_t bytes) = 0;
  /// Through the kernel cache. Threads may compile at once. Throws `compile_error` or `missing_compiler`.
  [[nodiscard]] virtual std::shared_ptr<const module> compile(const std::string& source, math_mode mode) = 0;
};

}  // namespace lockstep::runtime
