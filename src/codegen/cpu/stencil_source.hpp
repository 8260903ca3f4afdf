// The stages of a step for a CPU with vectors, in the loop-level IR. They know nothing of tiles or of temporal blocks.
#pragma once

#include "codegen/temporal_block.hpp"
#include "ir/kernel/procedure.hpp"

namespace lockstep::compiler::stencil {

/// Some rows and columns of one plane of a tile. Columns come in whole vectors.
struct patch {
  std::byte* const* planes;            ///< those of `planes_read`, then one for each result
  const ir::word* words;               ///< a launch's, then the step's constants
  const std::int32_t *rows, *columns;  ///< the coordinates of the tile's
  std::int64_t pitch;                  ///< cells in a row of the tile
  struct rectangle {
    std::int64_t top, bottom, left, right;
  } all, plain;  ///< the second's columns are among the first's
  std::int32_t plane, iteration, stage;
};

/// The vectors that are reduced to one at a time. So many may be read past the end of a row.
inline constexpr int widest_fan = 8;

/// The entry point, which computes one stage in a patch. After the stages comes a number for each log. For one with
/// pieces, that reduces `all.right` of them from the start of plane 0 into the first cells of plane 1.
using stage_function = void(const patch&);

/// The taps of a stage, without their shifts within a plane, and each once.
[[nodiscard]] std::vector<tap> planes_read(const stage& of);

[[nodiscard]] int lane_bytes_of(const step& work);
[[nodiscard]] ir::kernel_module write_simd_kernel(const step& work, int lanes);

}  // namespace lockstep::compiler::stencil
