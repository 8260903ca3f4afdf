// `LOCKSTEP_VERIFY` for arrays: a second device computes each flush again, from copies of its inputs.
#pragma once

#include "exec/engine.hpp"

namespace lockstep::arrays {

/// In place of `engine.compute`, where `engine` is that of `first`. With a second device it waits for the results, and
/// throws `mismatch_error` if they differ. No input has changed then.
[[nodiscard]] compiler::flush_result compute_verified(compiler::engine& engine, runtime::device& first,
                                                      const compiler::flush_request& work,
                                                      const compiler::values& inputs, math_mode mode);

}  // namespace lockstep::arrays
