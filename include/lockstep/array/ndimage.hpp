// Filters over the neighbourhood of each element, as in scipy.ndimage, for any number of axes. See docs/ndimage.md.
#pragma once

#include <lockstep/array/handle.hpp>

namespace lockstep::ndimage {

/// What lies beyond the edges, shown for 1 2 3. These are SciPy's names; `pad` has NumPy's.
enum class boundary : std::uint8_t {
  reflect,   ///< 2 1 | 1 2 3 | 3 2
  mirror,    ///< 3 2 | 1 2 3 | 2 1
  nearest,   ///< 1 1 | 1 2 3 | 3 3
  wrap,      ///< 2 3 | 1 2 3 | 1 2
  constant,  ///< c c | 1 2 3 | c c
};

/// A value for each filtered axis, or one for all of them.
template <class T>
struct per_axis {
  per_axis(std::convertible_to<T> auto each) : values{static_cast<T>(each)} {}
  per_axis(std::initializer_list<T> list) : values(list) {}
  per_axis(std::vector<T> list) : values(std::move(list)) {}

  std::vector<T> values;
};

/// Written as `{.mode = boundary::wrap, .output = float32}`.
struct options {
  per_axis<boundary> mode = boundary::reflect;
  double cval = 0;
  per_axis<std::int64_t> origin = 0;       ///< moves the window towards lower indices
  std::optional<dtype> output{};           ///< by default the input's; an integer result is truncated, and wraps
  std::optional<std::vector<int>> axes{};  ///< by default all; not for the filters that take one `axis`
};

/// Complex weights are conjugated. A weight of 0 hides a NaN.
[[nodiscard]] array correlate(const array& input, const array& weights, const options& how = {});
[[nodiscard]] array convolve(const array& input, const array& weights, const options& how = {});
[[nodiscard]] array correlate1d(const array& input, const array& weights, int axis = -1, const options& how = {});
[[nodiscard]] array convolve1d(const array& input, const array& weights, int axis = -1, const options& how = {});

/// Where a Gaussian ends: at `radius` elements from its centre, or where that is negative, at `truncate` deviations.
struct reach {
  double truncate = 4;
  per_axis<std::int64_t> radius = -1;
};

/// `order` is that of the derivative.
[[nodiscard]] array gaussian_filter(const array& input, const per_axis<double>& sigma, const per_axis<int>& order = 0,
                                    const options& how = {}, const reach& ends = {});
[[nodiscard]] array gaussian_filter1d(const array& input, double sigma, int axis = -1, int order = 0,
                                      const options& how = {}, const reach& ends = {});
[[nodiscard]] array gaussian_laplace(const array& input, const per_axis<double>& sigma, const options& how = {},
                                     const reach& ends = {});
[[nodiscard]] array gaussian_gradient_magnitude(const array& input, const per_axis<double>& sigma,
                                                const options& how = {}, const reach& ends = {});

[[nodiscard]] array uniform_filter(const array& input, const per_axis<std::int64_t>& size = 3, const options& how = {});
[[nodiscard]] array uniform_filter1d(const array& input, std::int64_t size, int axis = -1, const options& how = {});

/// A derivative along `axis`, smoothed along the others.
[[nodiscard]] array sobel(const array& input, int axis = -1, const options& how = {});
[[nodiscard]] array prewitt(const array& input, int axis = -1, const options& how = {});
[[nodiscard]] array laplace(const array& input, const options& how = {});

/// The neighbours that count: a box of some size, or where an array is not zero. The call waits for that array.
struct footprint {
  footprint(std::integral auto each) : size(each) {}
  footprint(std::initializer_list<std::int64_t> list) : size(list) {}
  footprint(std::vector<std::int64_t> list) : size(std::move(list)) {}
  footprint(array chosen) : mask(std::move(chosen)) {}

  per_axis<std::int64_t> size = 1;
  std::optional<array> mask;
};

// In all of these, a NaN among the neighbours gives NaN.
[[nodiscard]] array minimum_filter(const array& input, const footprint& over, const options& how = {});
[[nodiscard]] array maximum_filter(const array& input, const footprint& over, const options& how = {});
[[nodiscard]] array minimum_filter1d(const array& input, std::int64_t size, int axis = -1, const options& how = {});
[[nodiscard]] array maximum_filter1d(const array& input, std::int64_t size, int axis = -1, const options& how = {});
/// Of an even number of neighbours, the upper of the two in the middle.
[[nodiscard]] array median_filter(const array& input, const footprint& over, const options& how = {});
/// Rank 0 is the least, and -1 the greatest.
[[nodiscard]] array rank_filter(const array& input, std::int64_t rank, const footprint& over, const options& how = {});
[[nodiscard]] array percentile_filter(const array& input, double percentile, const footprint& over,
                                      const options& how = {});

}  // namespace lockstep::ndimage
