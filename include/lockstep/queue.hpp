// Queues of work for a device, and events in them.
#pragma once

#include <lockstep/detail/access.hpp>
#include <lockstep/detail/region.hpp>
#include <lockstep/device.hpp>
#include <lockstep/dim3.hpp>
#include <lockstep/span.hpp>

#include <type_traits>

namespace lockstep {

namespace runtime {
class event;
class stream;
}  // namespace runtime

template <class Signature>
class compiled_kernel;

namespace detail {

inline constexpr index_t not_given = -0x7fff'ffff'ffff'ffff - 1;

/// Takes any integer type inside braces, where a conversion would count as narrowing.
struct any_integer {
  template <integer T>
  constexpr any_integer(T given) : value(static_cast<index_t>(given)) {}
  index_t value;
};

/// Keeps apart the launches of one kernel from files that are compiled for different devices.
#ifdef __CUDACC__
using this_compiler = struct cuda_compiler;
#elif defined(__HIP__)
using this_compiler = struct hip_compiler;
#else
using this_compiler = struct cpu_compiler;
#endif

template <class T>
concept any_buffer = requires { typename T::is_lockstep_buffer; };

template <class T>
concept host_range = !any_buffer<std::remove_cvref_t<T>> && requires(T& range) { std::data(range) + std::size(range); };

template <class T>
auto* first_element(T& range) {
  if constexpr (any_buffer<std::remove_const_t<T>>) {
    return static_cast<typename T::value_type*>(nullptr);
  } else {
    return std::data(range);
  }
}

template <class T>
region region_of(const T& range) {
  if constexpr (any_buffer<T>) {
    return access::state(range);
  } else {
    return {nullptr, static_cast<std::byte*>(const_cast<void*>(static_cast<const void*>(std::data(range)))),
            static_cast<std::size_t>(std::size(range)) * sizeof *std::data(range)};
  }
}

}  // namespace detail

/// The shape of a launch: `{.grid = 40, .block = 256}`, or `{.threads = n}` for at least n threads.
struct launch_config {
  dim3 threads = detail::not_given;  ///< rounded up to whole blocks, so the kernel still checks its index
  dim3 grid = detail::not_given;     ///< in blocks
  dim3 block = detail::not_given;    ///< in threads; with `threads` it may be left out, and is the same on every device
  detail::any_integer shared_bytes = 0;  ///< of `shared_memory()`, for each block
};

/// A point in a queue, and the time at which the device reached it.
class event {
public:
  [[nodiscard]] bool done() const;
  void wait() const;
  /// Waits for both events, which are of one device.
  [[nodiscard]] double seconds_since(const event& start) const;
  /// The `cudaEvent_t`; null on the CPU.
  [[nodiscard]] void* native_handle() const;

private:
  friend class queue;
  event(std::shared_ptr<runtime::event> point, device on) : point_(std::move(point)), device_(on) {}

  std::shared_ptr<runtime::event> point_;
  device device_;
};

/// Work runs in the order given, while the host goes on. Queues run side by side, except that one waits for another
/// where both use the same elements of a buffer and one of them writes. A queue is a handle: copies share it, any
/// thread may use it, and its work completes even if it is dropped.
class queue {
public:
  /// A new queue on the default device, or on the one given.
  queue();
  explicit queue(lockstep::device on);
  /// Puts work in a `cudaStream_t` of that device, which stays the caller's.
  [[nodiscard]] static queue borrow(lockstep::device on, void* native_stream);

  [[nodiscard]] lockstep::device device() const { return state_.device; }
  /// The `cudaStream_t`; null on the CPU.
  [[nodiscard]] void* native_handle() const;

  /// Runs the function once for each thread of the grid. Defined in <lockstep/kernel.hpp>.
  template <auto Kernel, class = detail::this_compiler, class... Arguments>
  void launch(const launch_config& config, const Arguments&... arguments) const;
  /// Defined in <lockstep/compile.hpp>.
  template <class Signature, class... Arguments>
  void launch(const compiled_kernel<Signature>& kernel, const launch_config& config,
              const Arguments&... arguments) const;

  /// Between buffers of any devices, host buffers, and host ranges such as `std::vector`, of one size and element
  /// type. It has finished with a host range when it returns.
  template <class Source, class Destination>
  void copy(const Source& source, Destination&& destination) const {
    static_assert((detail::any_buffer<Source> || detail::host_range<const Source>) &&
                      (detail::any_buffer<std::remove_cvref_t<Destination>> || detail::host_range<Destination>),
                  "queue.copy: both sides must be buffers, host buffers or contiguous host ranges");
    static_assert(!detail::is_span<Source> && !detail::is_span<std::remove_cvref_t<Destination>>,
                  "queue.copy: an ls::span does not say where its memory is; wrap it with ls::buffer<T>::borrow");
    using from = std::remove_cvref_t<decltype(*detail::first_element(source))>;
    using to = std::remove_reference_t<decltype(*detail::first_element(destination))>;
    static_assert(std::is_same_v<from, to>,
                  "queue.copy: the destination must be writable, with the element type of the source");
    static_assert(std::is_trivially_copyable_v<from>, "queue.copy: the elements must be trivially copyable");
    copy_bytes(detail::region_of(source), detail::region_of(destination), sizeof(from));
  }

  template <detail::any_buffer Buffer>
  void fill(const Buffer& destination, const typename Buffer::value_type& value) const {
    fill_bytes(detail::access::state(destination), &value, sizeof value);
  }

  /// Marks the end of the work so far. This thread's pending arrays first go into the device's default queue.
  [[nodiscard]] event record() const;
  /// Holds back this queue's later work until the event.
  void wait(const event& point) const;
  /// Waits for the work so far. Throws what went wrong in it, such as a failed `check`.
  void synchronize() const;

  /// The seconds that the device takes over what `work` puts in this queue. Waits for it.
  template <class Work>
  [[nodiscard]] double time(Work&& work) const {
    const event start = record();
    static_cast<Work&&>(work)();
    return record().seconds_since(start);
  }

  friend bool operator==(const queue& a, const queue& b) { return a.state_.stream == b.state_.stream; }

private:
  friend struct detail::access;
  queue(lockstep::device on, std::shared_ptr<runtime::stream> stream) : state_{on, std::move(stream)} {}

  void copy_bytes(const detail::region& source, const detail::region& destination, std::size_t element_bytes) const;
  void fill_bytes(const detail::region& destination, const void* element, std::size_t element_bytes) const;

  struct {
    lockstep::device device;
    std::shared_ptr<runtime::stream> stream;
  } state_;
};

}  // namespace lockstep
