// The cache of plans for our own FFT.
#pragma once

#include <lockstep/array/handle.hpp>

#include "backends/math_libraries.hpp"
#include "routines/fft/steps.hpp"

namespace lockstep::arrays::algebra {

/// The factors are an array like any other operand. So compiled graphs do not keep them alive, and the tape's bound
/// on uploaded bytes also bounds the tables of pending transforms.
struct fft_plan {
  std::vector<routines::fft::step> steps;
  array factors;
};

/// Needs the recorder's lock. Valid until the next call.
[[nodiscard]] const fft_plan& fft_plan_for(runtime::device& on, libraries::transform what, dtype part,
                                           std::int64_t length);

}  // namespace lockstep::arrays::algebra
