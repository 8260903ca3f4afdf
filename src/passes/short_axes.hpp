// Takes the short axes out of straight code, where they would stand in the way of fusion.
#pragma once

#include "passes/pass.hpp"

namespace lockstep::compiler {

/// Computes these component by component, together with the temporaries that only they read:
///
/// - a reduction over short axes, which becomes its tree of elementwise operations;
/// - a reduction over long axes that keeps a short innermost one, which becomes a reduction for each component;
/// - an array whose components are written one at a time, as by `stack`, and what is computed from it elementwise.
///
/// Inputs, outputs, and the operands of loops and routines keep their layout.
bool split_short_axes(computation& work, const pass_context& context);

}  // namespace lockstep::compiler
