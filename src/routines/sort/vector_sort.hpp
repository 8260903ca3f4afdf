// Highway's VQSort, in the order of `sort_key`.
#pragma once

#include "routines/portable.hpp"

namespace lockstep::routines {

/// Sorts the bits of elements into `to`. This sort is not stable, so it returns false, with anything in `to`, if
/// different bits could have one key: where floats hold a NaN or -0.
[[nodiscard]] bool try_vector_sort(const u32* from, u32* to, i64 count, u32 flip, bool is_float);
[[nodiscard]] bool try_vector_sort(const u64* from, u64* to, i64 count, u64 flip, bool is_float);

}  // namespace lockstep::routines
