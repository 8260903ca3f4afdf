// Writes at computed offsets.
#pragma once

#include <lockstep/array/indexing.hpp>

#include <optional>

namespace lockstep::arrays {

/// A copy of the dense array `whole` (all of a storage; in place where nothing else reads it), in which each of
/// `values` is merged into the element at its offset in C order. `offsets` is int32 or int64, and `values` has the type
/// of `whole` and broadcasts to its shape. If `enabled` is given, a single boolean, and is false, nothing changes and
/// the offsets may be anything. A negative offset is skipped.
[[nodiscard]] array scatter(const char* call, combiner how, const array& whole, const array& offsets,
                            const array& values, const std::optional<array>& enabled = {});

/// For each of `count` elements, the number of the run that it lies in, as int64. Run k stops before element `ends[k]`.
/// The ends are int64, and rise from 0 or more up to `count`.
[[nodiscard]] array run_numbers(const char* call, const array& ends, std::int64_t count);

}  // namespace lockstep::arrays
