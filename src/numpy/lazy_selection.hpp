// `a[mask]` has a size that only the device knows, and asking for it would end a time loop's kernel. So it waits as
// all of `a` and the mask, and cheap operations wait with it. `b[mask] = ...` does them on all elements, for a `where`.
// Any other use counts the mask at last, and does them on what it selects. All of these need the recorder's lock.
#pragma once

#include "trace/state.hpp"

#include <optional>
#include <span>

namespace lockstep::arrays {

/// The elements of `a` where `mask`, which has the shape of its first axes, is true.
[[nodiscard]] array select_lazily(const array& a, const array& mask);
[[nodiscard]] array select_now(const array& a, const array& mask);

/// As `apply_as`. Nothing, unless the operation can wait with a selection among its operands.
[[nodiscard]] std::optional<array> apply_lazily(const char* call, ir::op code, std::span<const operand* const> operands,
                                                dtype type, dtype result);

/// Ends an operation in place, if its target and its result both still wait. Returns whether they did.
[[nodiscard]] bool update_lazily(const char* call, const array& target, const array& result);

/// If `value` is what this mask has selected from an array of this shape, and still waits: it, with all elements.
[[nodiscard]] std::optional<array> with_all_elements(const operand& value, const array& mask, const shape& extents);

/// Counts every selection that still waits, so that waiting for a device means that its work is done.
void count_selections(runtime::device& on);
/// For a state that is about to be deleted.
void forget_selection(array_state& state) noexcept;

}  // namespace lockstep::arrays
