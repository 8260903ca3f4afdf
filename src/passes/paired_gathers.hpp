// Halves the scattered loads of a program that reads several fields at the same cells.
#pragma once

#include "passes/pass.hpp"

namespace lockstep::compiler {

/// Where two tables of 4-byte elements are gathered at equal offsets, and far more elements are read than they hold,
/// it packs them into one table of 8-byte elements and gathers from that. A scattered load costs the same at either
/// size.
bool pair_gathers(computation& work, const pass_context& context);

}  // namespace lockstep::compiler
