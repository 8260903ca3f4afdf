// Puts the traced body of a `repeat` on the tape.
#pragma once

#include "trace/loop_trace.hpp"

namespace lockstep::arrays {

/// Returns the final state. The arrays of `start` are whole storages. Call it without the recorder's lock: it may wait
/// for the device, and be interrupted.
[[nodiscard]] std::vector<array> record_repeat(traced_loop traced, std::int64_t iterations, std::vector<array> start);

}  // namespace lockstep::arrays
