// Order statistics over any axes. Each costs a sort. A NaN gives NaN, but the nan forms leave it out.
#pragma once

#include <lockstep/array/reductions.hpp>

namespace lockstep {

/// NumPy's ways to place a quantile among the sorted elements.
enum class quantile_method : std::uint8_t {
  // These choose an element, and keep its type.
  lower,
  higher,
  nearest,
  inverted_cdf,
  closest_observation,
  // These interpolate between two.
  linear,
  midpoint,
  averaged_inverted_cdf,
  interpolated_inverted_cdf,
  hazen,
  weibull,
  median_unbiased,
  normal_unbiased,
};

struct quantile_options {
  quantile_method method = quantile_method::linear;
  /// For `inverted_cdf` alone. Of the array's shape, or of that of the axes to reduce.
  std::optional<array> weights{};
};

[[nodiscard]] array median(array a, const axes& over = {}, bool keep = false);
[[nodiscard]] array nanmedian(array a, const axes& over = {}, bool keep = false);

/// `q` is from 0 to 1. If it is an array, its axes come first in the result.
[[nodiscard]] array quantile(array a, operand q, const axes& over = {}, bool keep = false,
                             const quantile_options& options = {});
[[nodiscard]] array nanquantile(array a, operand q, const axes& over = {}, bool keep = false,
                                const quantile_options& options = {});
/// `q` is from 0 to 100.
[[nodiscard]] array percentile(array a, operand q, const axes& over = {}, bool keep = false,
                               const quantile_options& options = {});
[[nodiscard]] array nanpercentile(array a, operand q, const axes& over = {}, bool keep = false,
                                  const quantile_options& options = {});

}  // namespace lockstep
