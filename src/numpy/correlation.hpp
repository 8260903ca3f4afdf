// Weighted sums over sliding windows, for `convolve` and for filters.
#pragma once

#include <lockstep/array/handle.hpp>

namespace lockstep::arrays {

/// Whether `correlation` takes this type, and is quicker than a reduction over a view of all windows. It shares out
/// only the results among threads, so there must be enough of them.
[[nodiscard]] bool suits_correlation(dtype type, std::int64_t terms, std::int64_t results);

/// `count` results, as `ir::routine_kind::correlate` defines them. All three arrays are vectors.
[[nodiscard]] array correlation(const char* call, array signal, array weights, array offsets, std::int64_t count,
                                bool skips_zero_weights);

}  // namespace lockstep::arrays
