// A kernel for a CPU with vectors, in the loop-level IR.
//
// The generated function knows nothing of shapes and strides. It takes `groups` groups of `lanes * unroll` elements
// from one pointer for each access; schedule.cpp steps through the arrays and, where elements do not lie side by side,
// passes a small buffer instead. So one kernel serves every layout.
#pragma once

#include "codegen/kernel.hpp"
#include "ir/kernel/procedure.hpp"

namespace lockstep::compiler {

/// What an access's pointer points to.
enum class feed_mode : std::int64_t {
  repeated,    ///< one group that stands for all; for an access that moves, one element
  contiguous,  ///< all groups
  streamed,    ///< the same, aligned, and to be written past the caches
  listed,      ///< for an access that moves: each element's address
};

/// Everything that decides the source, other than the kernel.
struct simd_variant {
  form shape;
  int lane_bytes, lanes, unroll;
  int vector_bytes;

  [[nodiscard]] int group() const { return lanes * unroll; }
};

/// A reduction keeps one partial result for each level of its tree on a stack. In the `columns` form each level has
/// room for this many elements, and a little more so that the levels fall into different cache sets.
inline constexpr int widest_strip = 4096;
[[nodiscard]] inline int slots_per_level(const simd_variant& variant) {
  return variant.shape == form::columns ? widest_strip / variant.lanes + 1 : 1;
}

/// `aheads` says for each access how many bytes further on to prefetch.
/// `rows`: `done` groups are on the stack, and only `extra` elements of this call count.
/// `columns`: `done` rows are on the stack, and this call starts at vector `extra` of the strip.
using simd_run = void(std::byte* const* data, const feed_mode* modes, const std::int64_t* aheads, const ir::word* words,
                      std::int64_t groups, std::int64_t done, std::int64_t extra, std::byte* stack, std::int64_t stage);
/// Empties the stack into a buffer for each part: one number for `rows`, and `vectors` vectors for `columns`.
using simd_finish = void(std::byte* const* results, std::int64_t vectors, std::int64_t done, std::byte* stack,
                         std::int64_t stage);

struct simd_stage {
  const kernel& code;
  simd_variant variant;
};

/// Most kernels have one stage. Where there are several, they have the same lanes, and a call runs one of them.
[[nodiscard]] ir::kernel_module write_simd_kernel(std::span<const simd_stage> stages);

}  // namespace lockstep::compiler
