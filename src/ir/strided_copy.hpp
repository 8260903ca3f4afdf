// Moves runs of elements between a strided view in host memory and a dense block.
#pragma once

#include "ir/piecewise.hpp"

#include <cstddef>
#include <cstdint>
#include <span>

namespace lockstep::ir {

/// `count` consecutive positions, in C order from position `first`, along `axes`. Needs at least one axis.
struct stretch {
  std::span<const axis> axes;
  std::int64_t first;
  std::int64_t count;
  std::span<const piecewise> pieces{};  ///< if there are any: the offsets along each axis, in place of its stride
};

/// The offsets from the first position on, for as long as they lie evenly, whatever the count.
[[nodiscard]] piece first_run_of(const stretch& part);

/// The offset of a position, in elements.
[[nodiscard]] std::int64_t offset_at(std::span<const axis> axes, std::int64_t position);

/// `bytes` is the size of an element: 1, 2, 4, 8 or 16.
void gather(std::byte* block, const std::byte* origin, int bytes, const stretch& part);
/// The same for the elements at these offsets.
void gather_at(std::byte* block, const std::byte* origin, int bytes, std::span<const std::int64_t> offsets);
/// Gathers `part` once for each step along `down`, into rows of the block that lie `pitch` elements apart. It reads
/// down the columns, which is the quick way where `down` has a small stride.
void gather_rows(std::byte* block, std::int64_t pitch, const std::byte* origin, int bytes, axis down,
                 const stretch& part);
void scatter(std::byte* origin, const std::byte* block, int bytes, const stretch& part);
/// Writes `start + scale * offset` for each position, as integers of 4 or 8 bytes.
void number(std::byte* block, std::int64_t start, std::int64_t scale, int bytes, const stretch& part);

}  // namespace lockstep::ir
