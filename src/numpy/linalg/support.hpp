// What products, factorisations and transforms share. `call` is the public name for messages, without "ls::".
#pragma once

#include <lockstep/array/creation.hpp>
#include <lockstep/array/elementwise.hpp>
#include <lockstep/array/reductions.hpp>
#include <lockstep/array/views.hpp>

#include "numpy/shapes/tools.hpp"
#include "trace/checks.hpp"
#include "trace/primitives.hpp"
#include "trace/recorder.hpp"

namespace lockstep::arrays::algebra {

using extents = std::vector<std::int64_t>;

[[nodiscard]] std::int64_t product_of(std::span<const std::int64_t> factors);
/// The shape to which both broadcast.
[[nodiscard]] extents joined(const char* call, const extents& a, const extents& b);
[[nodiscard]] std::vector<int> distinct_axes(const char* call, const std::vector<int>& given, const array& a);

/// The type of a transform's result.
[[nodiscard]] inline dtype complex_type(dtype type) { return ir::part_type(type) == float32 ? complex64 : complex128; }
/// `a` itself unless it is complex.
[[nodiscard]] array conjugated(const array& a);
/// Each part on its own, so that an infinite one makes no NaN of the other.
[[nodiscard]] array divided(const array& a, const operand& real_divisor);

/// A view with these axes, counted from 0, at the end.
[[nodiscard]] array moved_last(const array& a, const std::vector<int>& moved);
/// Undoes `moved_last`.
[[nodiscard]] array moved_back(const array& a, const std::vector<int>& moved);
/// The extents and strides of `a`, and a read-only view with others.
[[nodiscard]] ir::axis_list axes_of(const array& a);
[[nodiscard]] array strided(const array& a, const ir::axis_list& axes);
/// `a`, with `before` zeros in front along an axis and as many behind as make it `length` long.
[[nodiscard]] array padded(const array& a, int axis, std::int64_t before, std::int64_t length);

/// The sum of `a * b`, two arrays of one type, in that type. It fuses, and is the same on every device.
[[nodiscard]] array sum_of_products(const array& a, const array& b, const axes& over);
/// `matmul`, under another name.
[[nodiscard]] array matrix_product(const char* call, const array& a, const array& b);

}  // namespace lockstep::arrays::algebra
