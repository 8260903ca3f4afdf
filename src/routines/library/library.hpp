// The routines that call a device's libraries.
#pragma once

#include "backends/math_libraries.hpp"
#include "routines/call_site.hpp"

namespace lockstep::routines {

/// Whether the device uses a library for this family. Throws `device_error` if it would, but the library is missing.
[[nodiscard]] bool uses_library(runtime::device& on, libraries::family needed);
/// Throws `device_error` unless this factorisation can run for the device. One without libraries uses the CPU's.
void require_library(runtime::device& on, ir::factorisation needed);

[[nodiscard]] ir::prepared_routine call_library(const call_site& site, const kind::library_matmul& asked);
[[nodiscard]] ir::prepared_routine call_library(const call_site& site, const kind::library_fft& asked);
[[nodiscard]] ir::prepared_routine call_library(const call_site& site, const kind::factorise& asked);

}  // namespace lockstep::routines
