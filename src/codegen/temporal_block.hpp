// Several steps of a stencil in one launch.
#pragma once

#include "codegen/kernel.hpp"
#include "passes/stencil/step.hpp"

namespace lockstep::compiler::stencil {

/// A step, fitted to a device.
struct temporal_block {
  std::shared_ptr<const schedule> how;
  int depth;  ///< the most steps in one launch
  point tile;
};

// Each throws an `obstacle` if single steps would be faster.
[[nodiscard]] temporal_block fit_simd(step work, const runtime::code_target& target);
[[nodiscard]] temporal_block fit_simt(step work, const runtime::code_target& target);

inline constexpr std::string_view no_gain = "its tiles would be mostly halo";

}  // namespace lockstep::compiler::stencil
