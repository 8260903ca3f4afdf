// For a binding to another language: `get_item` and `set_item` with subscripts of which none is an array.
#pragma once

#include <lockstep/array/handle.hpp>

#include <span>

namespace lockstep::detail {

struct part_or_element {
  array value;
  bool is_element;  ///< each axis has an integer, and `value` is a copy; otherwise it is a view
};

[[nodiscard]] part_or_element get_part(const array& a, std::span<const subscript> subscripts);

/// Does nothing if `value` is a view of the very same elements, as it is at the end of Python's `a[i:j] += b`.
void set_part(const array& a, std::span<const subscript> subscripts, const operand& value);

}  // namespace lockstep::detail
