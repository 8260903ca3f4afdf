// The source of a kernel for a GPU, in what C and C++ have in common. A dialect defines LS_KERNEL(threads), LS_BLOCK,
// LS_THREAD, LS_GLOBAL, LS_MULTIPLY_HIGH(a, b) and LS_TRAILING_ONES(a).
#pragma once

#include "codegen/emit/dialect.hpp"
#include "codegen/kernel.hpp"

#include <vector>

namespace lockstep::compiler {

enum class stride_kind : std::uint8_t { zero, one, any };

/// The part of an `axis_set` that is compiled in. Accesses with equal strides share a layout, and so its arithmetic.
struct simt_axes {
  int rank;
  std::vector<int> layout_of;                     ///< for each access
  std::vector<std::vector<stride_kind>> layouts;  ///< for each layout and axis
};

/// Everything beside the kernel that decides the source.
struct simt_tuning {
  form shape;
  int ways;       ///< elements that a thread has in flight
  int warp;       ///< threads; 0 if they cannot shuffle
  bool wide;      ///< whether positions or offsets need 64 bits
  bool in_parts;  ///< whether a launch may be one of several that share the grid
  simt_axes kept, reduced;
};

inline constexpr int simt_block = 256;
/// In the `columns` form a thread keeps a partial result for each level of the tree in registers.
inline constexpr int column_levels = 5;

/// The kernel's one parameter is a struct of 8-byte fields: a launch's words; then, for the kept and for the reduced
/// axes, their size, the extent, magic number and shift of each axis but the first, and each stride of kind `any`;
/// then the units of work, the passes that each makes, and each part's result stride; and, if it is launched
/// in parts, the number of its first block.
[[nodiscard]] std::string simt_source(const kernel& code, const simt_tuning& tuning, const dialect& language,
                                      math_mode mode);

/// Where a dialect `takes_buffers`, the launch's words whose buffers these are. That for reports follows them.
[[nodiscard]] std::vector<std::size_t> address_words(const kernel& code);

}  // namespace lockstep::compiler
