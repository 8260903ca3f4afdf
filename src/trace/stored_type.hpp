// Arrays whose elements are stored as another type than their own. There are two kinds:
//
// - The real or imaginary part of a complex array. Its view counts floats, so its strides are even, and its offset is
//   odd for the imaginary part.
// - Booleans in memory that a kernel or another library can write. Any byte but 0 is true there, while the rest of
//   Lockstep relies on 0 and 1. So their version is of `uint8`.
//
// The graph knows of neither: each read and write is recorded with a conversion. All of these need the recorder's lock.
#pragma once

#include "trace/state.hpp"

namespace lockstep::arrays {

/// How many elements of the array's own type one stored element holds.
[[nodiscard]] inline int elements_per_stored(array_state& state) {
  return ir::bytes_of(state.storage().now.type) / ir::bytes_of(state.type);
}

/// How many elements of the array's own type its storage holds.
[[nodiscard]] inline std::int64_t stored_size(array_state& state) {
  return state.storage().now.whole->size * elements_per_stored(state);
}

/// A view of the real parts (0) or the imaginary ones (1) of a complex array.
[[nodiscard]] array view_of_part(array_state& whole, int part);
[[nodiscard]] inline bool is_imaginary(const array_state& part) { return part.view.offset % 2 != 0; }

/// Offsets that count the array's own elements, as offsets that count the stored ones.
[[nodiscard]] array stored_offsets(array_state& state, const array& offsets);
/// A view of the stored elements that hold the array's.
[[nodiscard]] array stored_elements(array_state& state);
/// A view of all that the storage holds.
[[nodiscard]] array stored_whole(array_state& state);

/// What an array like `state` sees of some stored elements.
[[nodiscard]] array from_stored(array_state& state, const array& stored);

/// A new array with the same elements.
[[nodiscard]] inline array in_own_type(array_state& state) { return from_stored(state, stored_elements(state)); }

/// For a storage in memory that others may write from now on.
inline void expect_any_bytes(array_state& storage) {
  if (storage.type == bool_) storage.now.type = uint8;
}

}  // namespace lockstep::arrays
