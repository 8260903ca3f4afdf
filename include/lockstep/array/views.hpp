// The same elements under another shape.
#pragma once

#include <lockstep/array/creation.hpp>
#include <lockstep/array/reductions.hpp>

namespace lockstep {

/// One extent may be -1, to have it inferred. As in NumPy, the result is a copy only where no view is possible.
[[nodiscard]] array reshape(array a, const shape& extents);
/// A view if the elements lie side by side in that order, and otherwise a copy.
[[nodiscard]] array ravel(array a);
[[nodiscard]] array ravel(const array& a, storage_order order);

// The view of one element would otherwise be copied on its way in.
[[nodiscard]] inline array reshape(const view& a, const shape& extents) { return reshape(array{a(ellipsis)}, extents); }
[[nodiscard]] inline array ravel(const view& a) { return ravel(array{a(ellipsis)}); }

/// Reverses the axes.
[[nodiscard]] array transpose(const array& a);
/// Axis `k` of the result is axis `order[k]` of `a`.
[[nodiscard]] array transpose(const array& a, const std::vector<int>& order);

/// Read-only, since its elements repeat.
[[nodiscard]] array broadcast_to(const array& a, const shape& extents);
[[nodiscard]] shape broadcast_shapes(const std::vector<shape>& shapes);
/// An array that has the common shape already stays writable.
[[nodiscard]] std::vector<array> broadcast_arrays(const std::vector<array>& list);

/// The other axes keep their order.
[[nodiscard]] array moveaxis(const array& a, const axes& from, const axes& to);
/// Moves an axis to just before the one that is now at `start`.
[[nodiscard]] array rollaxis(const array& a, int axis, int start = 0);
[[nodiscard]] array swapaxes(const array& a, int first, int second);
/// Swaps the last two axes.
[[nodiscard]] array matrix_transpose(const array& a);

/// Adds axes of extent 1, at these positions of the result.
[[nodiscard]] array expand_dims(const array& a, const axes& at = 0);
/// Drops these axes, which must have extent 1. By default, all that have.
[[nodiscard]] array squeeze(const array& a, const axes& which = {});
[[nodiscard]] array atleast_1d(const array& a);
[[nodiscard]] array atleast_2d(const array& a);
/// (n) becomes (1, n, 1), and (m, n) becomes (m, n, 1).
[[nodiscard]] array atleast_3d(const array& a);

[[nodiscard]] array flip(const array& a, const axes& along = {});
[[nodiscard]] array flipud(const array& a);
[[nodiscard]] array fliplr(const array& a);
/// Quarter turns from axis `from` towards axis `to`.
[[nodiscard]] array rot90(const array& a, int turns = 1, int from = 0, int to = 1);

/// A slice of one axis that is known only at run time.
[[nodiscard]] array slice_along_axis(const array& a, const slice& part, int axis);
/// The elements [i, i + offset] of two axes, as a new last axis. Writable, as in CuPy.
[[nodiscard]] array diagonal(const array& a, std::int64_t offset = 0, int row_axis = 0, int column_axis = 1);

/// In elements, not bytes. An axis of extent 1 has stride 0.
[[nodiscard]] std::vector<std::int64_t> strides_of(const array& a);
/// Any strides from the first element of `a` that stays within its storage. Read-only if elements may repeat.
[[nodiscard]] array as_strided(const array& a, const shape& extents, const std::vector<std::int64_t>& strides);
/// Every window of these extents along these axes, as new last axes. Read-only.
[[nodiscard]] array sliding_window_view(const array& a, const shape& window, const axes& along = {});

/// Whether the elements lie side by side in that order; with `keep`, in any order of the axes.
[[nodiscard]] bool is_contiguous(const array& a, storage_order order = storage_order::c);
/// `a` itself if its elements lie side by side in C order, or in Fortran order, and otherwise such a copy.
[[nodiscard]] array ascontiguousarray(array a);
[[nodiscard]] array asfortranarray(const array& a);

/// Whether the ranges of memory that the two span overlap.
[[nodiscard]] bool may_share_memory(const array& a, const array& b);
/// Whether they have an element in common.
[[nodiscard]] bool shares_memory(const array& a, const array& b);

}  // namespace lockstep
