// The FFT as a routine: one dense operand, whose last result is its transform.
#pragma once

#include "backends/math_libraries.hpp"

namespace lockstep::routines {

/// The `parameters` of either routine below. Only ours takes a scale other than 1.
[[nodiscard]] std::vector<std::int64_t> parameters_of(const libraries::fourier_problem& problem, double scale);

/// cuFFT, within the limits of `cuda::prepare`.
[[nodiscard]] ir::prepared_routine library_fft(const ir::routine_site& site);
/// Ours, with the same bits on every device. It takes one length above 1, which is even for a real transform.
[[nodiscard]] ir::prepared_routine fixed_order_fft(const ir::routine_site& site);

}  // namespace lockstep::routines
