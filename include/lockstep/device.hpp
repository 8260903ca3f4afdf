// The devices of this machine, and which of them a program uses.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace lockstep {

namespace runtime {
class device;
}
namespace detail {
struct access;
}
class queue;

/// What a device is, and what a launch on it may ask for.
struct device_properties {
  std::string architecture;  ///< "sm_90", "gfx90a" or "x86-64 AVX-512"
  std::string driver;        ///< "CUDA 13.0"; empty where there is none
  int compute_units = 1;     ///< multiprocessors, or the cores that this process may use
  int warp_size = 32;
  int max_block_threads = 1024;
  std::array<int, 3> max_block{1024, 1024, 64};
  std::array<std::int64_t, 3> max_grid{2'147'483'647, 65'535, 65'535};
  std::size_t max_shared_bytes = 0;  ///< of one block, static and launch-sized together
  std::size_t memory_bytes = 0;
  /// Any of "float64", "float32 subnormals", "correctly rounded float32 division" and "64-bit atomics". Work that needs
  /// one of them is done another way, or throws `device_error`.
  std::vector<std::string> lacks;
};

/// A cheap handle to a device, which lives until the process ends.
class device {
public:
  /// "cpu", "cuda" (its first GPU), "cuda:1", "hip", "opencl" or "reference".
  /// Throws `device_error` if it is unknown or absent.
  explicit device(std::string_view spec);

  /// As `LOCKSTEP_DEVICE` spells it: "cpu", "cuda:0".
  [[nodiscard]] const std::string& id() const;
  /// As its vendor spells it: "NVIDIA H100 80GB HBM3".
  [[nodiscard]] const std::string& name() const;
  /// The back end: "reference", "cpu", "cuda", "hip" or "opencl".
  [[nodiscard]] const std::string& api() const;
  /// Whether it has memory of its own, and a grid of threads. Every OpenCL device counts.
  [[nodiscard]] bool is_accelerator() const;
  [[nodiscard]] device_properties properties() const;

  /// Bytes that the device has free now, not counting those that the pool keeps for reuse.
  [[nodiscard]] std::size_t memory_free() const;
  /// Bytes in live arrays and buffers.
  [[nodiscard]] std::size_t memory_in_use() const;
  /// Bytes that the pool has taken from the device: those in use and those kept for reuse.
  [[nodiscard]] std::size_t memory_held() const;
  /// Caps `memory_held`; an allocation past the cap throws `out_of_memory`. 0, the default, is no cap.
  void set_memory_limit(std::size_t bytes) const;
  [[nodiscard]] std::size_t memory_limit() const;
  /// Waits for queued work, and gives the memory kept for reuse back to the device.
  void release_memory() const;

  /// The queue on which arrays compute. Include <lockstep/queue.hpp> to use it.
  [[nodiscard]] queue default_queue() const;
  /// Computes this thread's pending arrays, and waits for every queue of the device.
  void synchronize() const;

  friend bool operator==(device, device) = default;

private:
  friend struct detail::access;
  explicit device(runtime::device& state) noexcept : state_(&state) {}

  runtime::device* state_;
};

/// A back end that offers no device here.
struct missing_backend {
  std::string api;
  std::string reason;  ///< with the remedy
};

/// Every device that can be the default one, the best first. OpenCL's must be asked for.
[[nodiscard]] std::vector<device> devices();
/// Those of one back end, such as "opencl". Throws `device_error` if there is no such back end.
[[nodiscard]] std::vector<device> devices(std::string_view api);
[[nodiscard]] std::vector<missing_backend> missing_backends();
/// Whether this machine has a GPU that Lockstep can use.
[[nodiscard]] bool has_accelerator();

/// The device given to `set_default_device`, else the one that `LOCKSTEP_DEVICE` names, else the best one that can
/// run all of this program. A device that was asked for and is missing is an error.
[[nodiscard]] device default_device();
void set_default_device(device chosen);
void set_default_device(std::string_view spec);

/// `device::synchronize` for every device that has been used.
void synchronize();

}  // namespace lockstep
