// Reductions that skip NaNs. See <lockstep/array/reductions.hpp>.
#pragma once

#include <lockstep/array/reductions.hpp>

namespace lockstep {

[[nodiscard]] array nansum(const array& a, const axes& over = {}, bool keep = false);
[[nodiscard]] array nanprod(const array& a, const axes& over = {}, bool keep = false);

/// Of nothing but NaNs, these are NaN.
[[nodiscard]] array nanmin(const array& a, const axes& over = {}, bool keep = false);
[[nodiscard]] array nanmax(const array& a, const axes& over = {}, bool keep = false);
[[nodiscard]] array nanmean(const array& a, const axes& over = {}, bool keep = false);
[[nodiscard]] array nanvar(const array& a, const axes& over = {}, bool keep = false, double correction = 0);
[[nodiscard]] array nanstd(const array& a, const axes& over = {}, bool keep = false, double correction = 0);

/// Of nothing but NaNs, these throw `value_error` when the result is read.
[[nodiscard]] array nanargmin(const array& a, const axes& over = {}, bool keep = false);
[[nodiscard]] array nanargmax(const array& a, const axes& over = {}, bool keep = false);

// The same reductions with NumPy's keywords. The dtype of a mean or a variance must be a float or a complex one.
[[nodiscard]] array nansum(const array& a, const axes& over, const reduction_options& options);
[[nodiscard]] array nanprod(const array& a, const axes& over, const reduction_options& options);
[[nodiscard]] array nanmin(const array& a, const axes& over, const reduction_options& options);
[[nodiscard]] array nanmax(const array& a, const axes& over, const reduction_options& options);
[[nodiscard]] array nanmean(const array& a, const axes& over, const reduction_options& options);
[[nodiscard]] array nanvar(const array& a, const axes& over, const variance_options& options);
[[nodiscard]] array nanstd(const array& a, const axes& over, const variance_options& options);

}  // namespace lockstep
