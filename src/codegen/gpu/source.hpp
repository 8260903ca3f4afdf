// A kernel for a GPU, in the loop-level IR.
#pragma once

#include "codegen/kernel.hpp"
#include "ir/kernel/procedure.hpp"

#include <vector>

namespace lockstep::compiler {

enum class stride_kind : std::uint8_t { zero, one, any };

/// The part of an `axis_set` that is compiled in. Accesses with equal strides share a layout, and so its arithmetic.
struct simt_axes {
  int rank = 0;
  std::vector<std::vector<stride_kind>> layouts;  ///< for each layout and axis
};

/// Everything that decides the source, other than the kernel.
struct simt_variant {
  form shape = form::map;
  int unroll = 1;              ///< elements that a thread has in flight
  int warp = 0;                ///< threads; 0 if they cannot shuffle
  bool wide = false;           ///< whether positions or offsets need 64 bits
  bool in_parts = false;       ///< whether a launch may be one of several that share the grid
  std::vector<int> layout_of;  ///< for each access
  simt_axes kept, reduced;
};

inline constexpr int simt_block = 256;
/// In the `columns` form a thread keeps a partial result for each level of the tree in registers.
inline constexpr int column_levels = 5;

/// The kernel's parameters are a launch's words; then, for the kept and for the reduced axes, their size, the extent,
/// magic number and shift of each axis but the first, and each stride of kind `any`; then the units of work, the rounds
/// that each takes, and each part's result stride; and, if it is launched in parts, the number of its first block.
[[nodiscard]] ir::kernel_module write_simt_kernel(const kernel& code, const simt_variant& variant);

}  // namespace lockstep::compiler
