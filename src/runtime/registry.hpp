// The back ends of this build, and the devices behind the public handles.
#pragma once

#include <lockstep/detail/access.hpp>
#include <lockstep/detail/kernel_abi.hpp>
#include <lockstep/device.hpp>

#include "runtime/backend.hpp"

namespace lockstep::runtime {

[[nodiscard]] inline device& state_of(const lockstep::device& handle) { return *detail::access::state(handle); }
[[nodiscard]] inline lockstep::device handle_of(device& state) { return detail::access::make<lockstep::device>(state); }

/// Throws `device_error`, whose message begins with `asker`.
[[nodiscard]] device& find_device(std::string_view spec, std::string_view asker);

/// Work that a layer above records first and submits later, as arrays do.
class deferred_work {
public:
  /// Submits what the calling thread has pending for the device. Every synchronize and timing event calls it first.
  virtual void flush(device& target) = 0;
  /// Waits for that work's compiles, and throws what the device has found wrong in it. Every synchronize calls it last.
  virtual void finish(device& target) = 0;

protected:
  ~deferred_work() = default;
};

/// `work` lasts as long as the process. Safe to call during static initialisation.
void set_deferred_work(deferred_work& work);

// These do nothing before there is deferred work.
void flush(device& target);
/// For every device that has been started.
void flush_all();
void finish(device& target);

/// Tells the choice of the default device that the program holds such a kernel.
void note_kernel(detail::gpu_api built_for) noexcept;

struct backend {
  std::string_view api;
  int preference = 0;                                ///< the default device comes from the lowest that has one
  discovery (*discover)() = nullptr;                 ///< called once, when first needed
  bool only_if_named = false;                        ///< a program also names it by holding kernels for it
  detail::gpu_api kernels = detail::gpu_api::none;   ///< which of a program's GPU kernels its devices run
  bool mixes_hardware = false;                       ///< its devices may be of any vendor and kind, CPUs included
  std::string_view compute_units = "compute units";  ///< what the vendor calls them
  const char* mpi_support_query = nullptr;           ///< the MPI function that says whether MPI can use its memory
};

/// Each back end defines one of these at namespace scope, which adds it to `backends()` when the library is loaded.
struct backend_registration {
  explicit backend_registration(const backend& added);
};

/// Every back end of this build, in order of preference.
[[nodiscard]] std::span<const backend> backends();
[[nodiscard]] const backend& backend_of(const device& member);

}  // namespace lockstep::runtime
