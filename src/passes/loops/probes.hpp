// A loop that records a few elements of its state, as in `path[step] = x[0]`, reads them across elements and so fits
// no kernel. Computing those elements a second time, as small variables of their own, gives the same bits.
#pragma once

#include "passes/loops/variables.hpp"

#include <optional>

namespace lockstep::compiler {

/// Gives each small part of a changing array that the body reads a state and nodes of its own. The new variables come
/// after the loop's own. Nothing if there is no such part, or if one depends on more than a few other elements.
[[nodiscard]] std::optional<rewritten_loop> duplicate_probes(const ir::loop& loop);

}  // namespace lockstep::compiler
