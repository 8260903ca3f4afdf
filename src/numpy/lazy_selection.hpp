// `a[mask]` is stored lazily, as the array and the mask, until its shape is needed. Cheap operations on it are stored
// with it. `b[mask] = ...` does them on all elements, for a `where`. Any other use counts the mask, and does them on
// what it selects. All of these need the recorder's lock.
#pragma once

#include "trace/state.hpp"

#include <optional>
#include <span>

namespace lockstep::arrays {

/// The elements of `a` where `mask`, which has the shape of its first axes, is true.
[[nodiscard]] array select_lazily(const array& a, const array& mask);
[[nodiscard]] array select_now(const array& a, const array& mask);

/// As `apply_as`. Nothing, unless the operation can be stored with a lazy selection among its operands.
[[nodiscard]] std::optional<array> apply_lazily(const char* call, ir::op code, std::span<const operand* const> operands,
                                                dtype type, dtype result);

/// Ends an operation in place, if its target and its result are both lazy. Returns whether they were.
[[nodiscard]] bool update_lazily(const char* call, const array& target, const array& result);

/// If `value` is what this mask has selected from an array of this shape, and is still lazy: it, with all elements.
[[nodiscard]] std::optional<array> with_all_elements(const operand& value, const array& mask, const shape& extents);

}  // namespace lockstep::arrays
