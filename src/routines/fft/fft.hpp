// The fixed-order FFT.
#pragma once

#include "routines/call_site.hpp"

namespace lockstep::routines {

[[nodiscard]] ir::prepared_routine fft_on_host(const call_site& site, const kind::fft& asked);
[[nodiscard]] ir::prepared_routine fft_on_gpu(const call_site& site, const kind::fft& asked);

}  // namespace lockstep::routines
