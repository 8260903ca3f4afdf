// Lets a field that is a part of a larger array, such as `volume[k]` or `fine[::2, ::2]`, be a stencil on its own grid.
#pragma once

#include "passes/pass.hpp"

namespace lockstep::compiler {

/// Copies the part of each array that a replayed loop uses out before it, and back after it, if the loop is then a
/// stencil. One that is a stencil anyway is left alone unless such a part is at most half of its array.
bool copy_out_windows(computation& work, const pass_context& context);

}  // namespace lockstep::compiler
