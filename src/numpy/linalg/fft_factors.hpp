// The cache of tables for our own FFT.
#pragma once

#include <lockstep/array/handle.hpp>

#include "ir/graph/routine.hpp"

namespace lockstep::arrays::algebra {

/// The factors are an array like any other operand. So compiled graphs do not keep them alive, and the tape's bound
/// on uploaded bytes also bounds the tables of pending transforms. Needs the recorder's lock. Valid until the next
/// call.
[[nodiscard]] const array& fft_factors(runtime::device& on, ir::transform what, dtype part, std::int64_t length);

}  // namespace lockstep::arrays::algebra
