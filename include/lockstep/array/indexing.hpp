// Indexing with arrays of integers and of booleans, as NumPy does it.
//
// An index that is out of range touches no memory. A read then throws `index_error` whenever its result, or anything
// made from that, is read. A write changes nothing, and the next read or `synchronize` throws, once.
#pragma once

#include <lockstep/array/handle.hpp>

#include <span>

namespace lockstep {

/// `a(subscripts...)` for a list that is known only at run time: a view unless a subscript is an array.
/// A mask waits for its count.
[[nodiscard]] array get_item(const array& a, std::span<const subscript> subscripts);
/// `a(subscripts...) = value`. Of repeated indices the last wins. A single number through one mask does not wait.
void set_item(const array& a, std::span<const subscript> subscripts, operand value);

/// How `update_at` merges a value into an element.
enum class combiner : std::uint8_t { assign, add, multiply, minimum, maximum, bitwise_and, bitwise_or, bitwise_xor };

/// NumPy's `ufunc.at`: every index counts, however often it is repeated. The bits are the same on every device.
void update_at(combiner how, const array& a, std::span<const subscript> subscripts, operand value);
/// `update_at(combiner::add, ...)`, as in `scatter_add(grid, {rows, columns}, weights)`.
void scatter_add(const array& a, std::initializer_list<subscript> subscripts, operand value);

/// What to do with an index that is out of range.
enum class index_mode : std::uint8_t { raise, wrap, clip };

/// Without an axis, `a` counts as flat.
[[nodiscard]] array take(const array& a, const array& indices, std::optional<int> axis = {},
                         index_mode mode = index_mode::raise);
[[nodiscard]] array take_along_axis(const array& a, const array& indices, int axis = -1);
/// Writes to the flat positions `indices`, repeating `values` as needed.
void put(const array& a, const array& indices, const array& values, index_mode mode = index_mode::raise);
void put_along_axis(const array& a, const array& indices, operand values, int axis);

}  // namespace lockstep
