// The same elements under another shape.
#pragma once

#include <lockstep/array/handle.hpp>

namespace lockstep {

/// One extent may be -1, to have it inferred. As in NumPy, the result is a copy only where no view is possible.
[[nodiscard]] array reshape(array a, const shape& extents);
[[nodiscard]] array ravel(array a);

/// Reverses the axes.
[[nodiscard]] array transpose(const array& a);
/// Axis `k` of the result is axis `order[k]` of `a`.
[[nodiscard]] array transpose(const array& a, const std::vector<int>& order);

/// Read-only, since its elements repeat.
[[nodiscard]] array broadcast_to(const array& a, const shape& extents);

}  // namespace lockstep
