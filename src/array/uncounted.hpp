// `a[mask]` has a size that only the device knows, and asking for it would end a time loop's kernel. So it waits as
// all of `a` and the mask. Cheap operations go on with all elements, `b[mask] = ...` becomes a `where`, and any other
// use counts the mask at last. All of these need the recorder's lock.
#pragma once

#include "array/state.hpp"

#include <span>

namespace lockstep::arrays {

/// Equal for masks that are one view of one version.
struct mask_identity {
  std::uint64_t stamp;
  lockstep::shape shape;
  std::vector<std::int64_t> strides;
  std::int64_t offset;
  friend bool operator==(const mask_identity&, const mask_identity&) = default;
};

struct uncounted {
  array elements, mask;  ///< as they were then; the mask covers the first axes
  mask_identity by;
  int operations = 0;  ///< that were spent on all elements
};

[[nodiscard]] mask_identity identity_of(const array& mask);

/// The elements of `a` where `mask`, which has the shape of its first axes, is true.
[[nodiscard]] array select_lazily(const array& a, const array& mask);
[[nodiscard]] array select_now(const array& a, const array& mask);

/// Null for a number, and for an array whose size is known.
[[nodiscard]] const uncounted* uncounted_in(const operand& each);

/// The selection that an operation's result would be like, if it is worth doing on all elements, and otherwise null.
[[nodiscard]] const uncounted* common_selection(ir::op code, std::span<const operand* const> operands);
/// An operand of such an operation.
[[nodiscard]] operand with_all_elements(const operand& each);
/// Its result, given what it made of all elements.
[[nodiscard]] array selected_like(const uncounted& model, array elements);
/// The same for an operation in place.
void replace_elements(array_state& selection, array elements);

/// Counts every selection that still waits, so that waiting for a device means that its work is done.
void count_selections(runtime::device& on);
/// For a state that is about to be deleted.
void forget_selection(array_state& state) noexcept;

}  // namespace lockstep::arrays
