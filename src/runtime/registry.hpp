// From public handles to the devices behind them, and the call back up to the array layer.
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

/// `hook` submits the calling thread's pending array work for a device. Every synchronize and timing event calls it
/// first. Safe to call during static initialisation.
void set_flush_hook(void (*hook)(device&));
/// Calls the hook, if there is one.
void flush(device& target);
/// For every device that has been started.
void flush_all();
/// `hook` throws what a device has found wrong in array work. Every synchronize calls it last.
void set_fault_hook(void (*hook)(device&));
void throw_faults(device& target);

/// Tells the choice of the default device that the program holds such a kernel.
void note_kernel(detail::gpu_api built_for) noexcept;

struct backend {
  std::string_view api;
  discovery (*discover)();     ///< called once, when first needed
  bool only_if_named = false;  ///< a program also names it by holding kernels for it
};

/// Every back end of this build, the best first. src/backends/ defines it.
[[nodiscard]] std::span<const backend> backends();

}  // namespace lockstep::runtime
