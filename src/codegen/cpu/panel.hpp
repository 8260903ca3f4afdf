// Reads a transposed array on a CPU. Element by element, each would cost a cache line of its own.
#pragma once

#include "ir/layout.hpp"

#include <cstdlib>
#include <span>
#include <vector>

namespace lockstep::compiler {

/// Whether each element along an axis has a cache line of its own, or whether many share one.
[[nodiscard]] inline bool is_long_stride(std::int64_t stride) { return std::abs(stride) >= 16; }
[[nodiscard]] inline bool is_short_stride(std::int64_t stride) { return std::abs(stride) <= 2; }

/// A layout whose last axis leaps through memory, while an earlier one steps from neighbour to neighbour. A *row* is
/// all that follows that axis. It holds a copy of several rows, made so that each line of memory is fetched once.
class transposed_panel {
public:
  struct extents {
    std::size_t axis = 0;
    std::int64_t rows = 0, length = 0;
  };
  /// No rows, unless the layout is of that kind and a few rows fit in a cache.
  [[nodiscard]] static extents extents_for(std::span<const ir::axis> axes, int bytes);

  /// Prepares for reads up to position `end`, in rising order. Returns whether they will gain from a panel.
  bool open(std::span<const ir::axis> axes, int bytes, const std::byte* origin, std::int64_t first, std::int64_t end);

  /// `count` elements from position `first`, side by side. Null if they lie in two rows.
  [[nodiscard]] std::byte* read(std::int64_t first, std::int64_t count);

private:
  void load(std::int64_t row);

  std::span<const ir::axis> axes_;
  int bytes_ = 0;
  const std::byte* origin_ = nullptr;
  extents extents_;
  std::int64_t pitch_ = 0;  ///< elements from row to row in the copy
  std::int64_t first_row_ = 0, past_row_ = 0, end_row_ = 0;
  std::vector<std::byte> copy_;
};

}  // namespace lockstep::compiler
