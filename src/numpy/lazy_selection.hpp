// `a[mask]` is stored lazily, as the array and the mask, until its shape is needed. Operations that treat each selected
// row alone are stored with it: elementwise ones, and subscripts and reductions along its other axes. `b[mask] = ...`
// does them on all rows, for a `where`. Any other use counts the mask, and does them on what it selects.
#pragma once

#include <lockstep/array/reductions.hpp>

#include "trace/state.hpp"

#include <optional>
#include <span>

namespace lockstep::arrays {

/// An array, and a mask with the shape of its axes from `axis` on.
struct masked_array {
  array whole, mask;
  int axis = 0;
};

// These need the recorder's lock.

[[nodiscard]] array select_lazily(const masked_array& from);
[[nodiscard]] array select_now(const masked_array& from);

/// As `apply_as`. Nothing, unless the operation can be stored with a lazy selection among its operands.
[[nodiscard]] std::optional<array> apply_lazily(const char* call, ir::op code, std::span<const operand* const> operands,
                                                dtype type, dtype result);

/// As `get_item`. Nothing, unless `a` is a lazy selection and the subscripts keep all of its rows.
[[nodiscard]] std::optional<array> subscript_lazily(const array& a, std::span<const subscript> subscripts);

/// Ends an operation in place, if its target and its result are both lazy. Returns whether they were.
[[nodiscard]] bool update_lazily(const char* call, const array& target, const array& result);

/// What to write to the selected elements, as an array that broadcasts to the whole. Nothing, unless `value` is a lazy
/// selection by the same mask, or is the same for all selected rows.
[[nodiscard]] std::optional<array> for_all_rows(const array& value, const masked_array& target);

// These take the lock themselves, and give nothing unless `a` is a lazy selection.

/// Also gives nothing if the reduction is over the selected rows.
[[nodiscard]] std::optional<array> reduce_lazily(const array& a, const axes& over, bool keep,
                                                 array (*reduce)(array, const axes&, bool));
[[nodiscard]] std::optional<array> convert_lazily(const array& a, dtype type);

}  // namespace lockstep::arrays
