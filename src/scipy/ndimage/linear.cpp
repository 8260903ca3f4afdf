// Filters that are weighted sums. A small window is written out term by term, and fuses into one kernel. A large one
// has the order of a reduction over all windows, and a kernel that is the same for every size.
#include <lockstep/math.hpp>

#include "numpy/shapes/tools.hpp"
#include "scipy/ndimage/neighbourhood.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

namespace lockstep::ndimage {
namespace {

using namespace arrays;
using taps = std::vector<double>;

/// What one kernel has room for: a weight on the device is a load of its own.
constexpr std::int64_t most_host_terms = 41, most_device_terms = 27;

struct types {
  dtype result, sums;
};

/// SciPy sums in double precision. So do we, unless single precision both comes in and goes out.
types types_for(const char* call, const array& input, const options& how, bool complex_weights = false) {
  const dtype given = state_of(call, input).type;
  const bool is_complex = complex_weights || ir::is_complex(given);
  const dtype result = how.output.value_or(is_complex ? promote_types(given, complex64) : given);
  if (is_complex && !ir::is_complex(result))
    fail<type_error>(call, "the result is complex, so the output cannot be {}", to_string(result));
  const bool single = ir::part_type(result) == float32 && ir::part_type(promote_types(given, float32)) == float32;
  const dtype part = single ? float32 : float64;
  return {result, ir::is_complex(given) ? promote_types(part, complex64) : part};
}

array weighted(const array& values, const array& weights, bool skips_zero_weights) {
  return skips_zero_weights ? where(weights == 0, 0, values * weights) : values * weights;
}

/// `term(0) + term(1) + ...`, from the left.
array add_terms(std::int64_t count, const std::function<array(std::int64_t)>& term) {
  array total = term(0);
  for (std::int64_t k = 1; k < count; ++k) total = std::move(total) + term(k);
  return total;
}

array reduce_windows(const neighbourhood& around, const array& weights, dtype type, bool skips_zero_weights) {
  if (std::optional sums = around.correlated(weights, type, skips_zero_weights)) return *std::move(sums);
  return sum(weighted(as_type(around.all(), type), around.aligned(weights), skips_zero_weights), around.window_axes());
}

array weighted_sum(const neighbourhood& around, const array& weights, dtype type, bool skips_zero_weights) {
  if (around.size() > most_device_terms) return reduce_windows(around, weights, type, skips_zero_weights);
  const array flat = ravel(weights);
  const auto term = [&](std::int64_t k) { return weighted(as_type(around.at(k), type), flat[k], skips_zero_weights); };
  return add_terms(around.size(), term);
}

/// The weights are odd in number, and even or odd about the middle one. The order of the sum is SciPy's.
array symmetric_sum(const neighbourhood& around, const taps& weights, dtype type) {
  const auto at = [&](std::int64_t k) { return as_type(around.at(k), type); };
  const std::int64_t middle = around.size() / 2;
  if (around.size() > most_host_terms) {
    const array on_device = as_type(asarray(weights, around.at(0).device()), ir::part_type(type));
    return reduce_windows(around, on_device, type, /*skips_zero_weights=*/false);
  }
  const bool is_even = std::equal(weights.begin(), weights.end(), weights.rbegin());
  array total = at(middle) * weights[middle];
  for (std::int64_t k = 0; k < middle; ++k)
    total = std::move(total) + (is_even ? at(k) + at(2 * middle - k) : at(k) - at(2 * middle - k)) * weights[k];
  return total;
}

array plain_sum(const neighbourhood& around, dtype type) {
  if (around.size() > most_host_terms) return sum(as_type(around.all(), type), 0);
  return add_terms(around.size(), [&](std::int64_t k) { return as_type(around.at(k), type); });
}

array with_weights(const char* call, const array& input, array weights, options how, bool flipped,
                   std::optional<int> only_axis = {}) {
  if (only_axis) how = along_axis(call, how, *only_axis);
  const bool skips_zero_weights = !only_axis;  // as in SciPy
  const bool complex_weights = ir::is_complex(state_of(call, weights).type);
  const auto [result, sums] = types_for(call, input, how, complex_weights);
  std::vector<axis_window> windows = windows_of(call, input, how);
  fit_window(call, windows, weights.shape());
  if (input.size() == 0) return zeros_like(input, result);
  if (flipped) {
    weights = flip(weights);
    for (axis_window& each : windows) each.origin = -each.origin - (each.size + 1) % 2;
  } else if (complex_weights) {
    weights = conj(std::move(weights));
  }
  // Always a copy: an operation on shared memory is computed at once, and here that would store every product.
  weights = astype(std::move(weights), complex_weights ? promote_types(sums, complex64) : ir::part_type(sums));
  return stored_as(weighted_sum({call, input, windows, how.cval}, weights, sums, skips_zero_weights), result);
}

/// Filters along one axis after another. As in SciPy, each pass is stored in the type of the output.
class passes {
public:
  passes(const char* call, const array& input, const options& how)
      : call_(call), types_(types_for(call, input, how)), cval_(how.cval), value_(input) {}

  void correlate(axis_window along, const taps& weights) {
    along.size = std::ssize(weights);
    run(along, [&](const neighbourhood& around) { return symmetric_sum(around, weights, types_.sums); });
  }

  void average(const axis_window& along) {
    run(along, [&](const neighbourhood& around) { return plain_sum(around, types_.sums) / along.size; });
  }

  array result() && { return is_new_ ? std::move(value_) : stored_as(copy(std::move(value_)), types_.result); }

private:
  void run(const axis_window& along, const std::function<array(const neighbourhood&)>& filter) {
    if (value_.size() == 0) return;
    value_ = stored_as(filter({call_, value_, {along}, cval_}), types_.result);
    is_new_ = true;
  }

  const char* call_;
  types types_;
  double cval_;
  array value_;
  bool is_new_ = false;
};

/// To correlate with. A derivative of the Gaussian is a polynomial times the Gaussian.
taps gaussian_weights(double sigma, int order, std::int64_t radius) {
  const double variance = sigma * sigma;
  taps polynomial{1};
  for (int step = 0; step < order; ++step) {
    taps next(polynomial.size() + 1);
    for (std::size_t k = 0; k < polynomial.size(); ++k) {
      next[k + 1] -= polynomial[k] / variance;
      if (k > 0) next[k - 1] += static_cast<double>(k) * polynomial[k];
    }
    polynomial = std::move(next);
  }
  taps weights;
  for (std::int64_t x = radius; x >= -radius; --x)
    weights.push_back(lockstep::exp(-0.5 / variance * static_cast<double>(x * x)));
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  auto x = static_cast<double>(radius);
  for (double& each : weights) {
    const auto horner = [&](double sum, double coefficient) { return sum * x + coefficient; };
    each = each / total * std::accumulate(polynomial.rbegin(), polynomial.rend(), 0.0, horner);
    --x;
  }
  return weights;
}

array gaussian(const char* call, const array& input, const per_axis<double>& sigma, const per_axis<int>& order,
               const options& how, const reach& ends) {
  constexpr double widest = 1 << 28, least_sigma = 1e-15;  // SciPy skips an axis with a smaller sigma
  const std::vector<axis_window> windows = windows_of(call, input, how);
  const std::vector<double> sigmas = for_each_axis(call, "sigma", sigma, windows.size());
  const std::vector<int> orders = for_each_axis(call, "order", order, windows.size());
  const std::vector<std::int64_t> radii = for_each_axis(call, "radius", ends.radius, windows.size());
  passes filter{call, input, how};
  for (std::size_t k = 0; k < windows.size(); ++k) {
    const double radius = radii[k] >= 0 ? static_cast<double>(radii[k]) : ends.truncate * sigmas[k] + 0.5;
    if (!(sigmas[k] >= 0) || orders[k] < 0)
      fail<value_error>(call, "sigma is {} and order is {}, but neither can be negative", sigmas[k], orders[k]);
    if (!(radius >= 0 && radius <= widest))
      fail<value_error>(call, "the radius would be {}, but must be from 0 to 2^28; check sigma and truncate", radius);
    if (sigmas[k] > least_sigma)
      filter.correlate(windows[k], gaussian_weights(sigmas[k], orders[k], static_cast<std::int64_t>(radius)));
  }
  return std::move(filter).result();
}

array uniform(const char* call, const array& input, const per_axis<std::int64_t>& size, const options& how) {
  std::vector<axis_window> windows = windows_of(call, input, how);
  const std::vector<std::int64_t> sizes = for_each_axis(call, "size", size, windows.size());
  passes filter{call, input, how};
  for (std::size_t k = 0; k < windows.size(); ++k) {
    windows[k].size = sizes[k];
    if (sizes[k] != 1) filter.average(windows[k]);
  }
  return std::move(filter).result();
}

array edges(const char* call, const array& input, int given_axis, const options& how, const taps& smoothing) {
  const int axis = axis_of(call, input, along_axis(call, how, given_axis).axes->front());
  const std::vector<axis_window> windows = windows_of(call, input, how);
  passes filter{call, input, how};
  filter.correlate(windows[axis], {-1, 0, 1});
  for (const axis_window& each : windows)
    if (each.axis != axis) filter.correlate(each, smoothing);
  return std::move(filter).result();
}

/// The sum of `term(k)` for each filtered axis k; without any, the input.
array sum_over_axes(const char* call, const array& input, const options& how,
                    const std::function<array(std::int64_t)>& term) {
  const std::int64_t count = std::ssize(windows_of(call, input, how));
  return count == 0 ? passes{call, input, how}.result() : add_terms(count, term);
}

array gaussian_derivative(const char* call, const array& input, const per_axis<double>& sigma, std::int64_t along,
                          int order, const options& how, const reach& ends) {
  std::vector<int> orders(windows_of(call, input, how).size());
  orders[along] = order;
  return gaussian(call, input, sigma, orders, how, ends);
}

}  // namespace

array correlate(const array& input, const array& weights, const options& how) {
  return with_weights("ndimage::correlate", input, weights, how, /*flipped=*/false);
}

array convolve(const array& input, const array& weights, const options& how) {
  return with_weights("ndimage::convolve", input, weights, how, /*flipped=*/true);
}

array correlate1d(const array& input, const array& weights, int axis, const options& how) {
  return with_weights("ndimage::correlate1d", input, weights, how, /*flipped=*/false, axis);
}

array convolve1d(const array& input, const array& weights, int axis, const options& how) {
  return with_weights("ndimage::convolve1d", input, weights, how, /*flipped=*/true, axis);
}

array gaussian_filter(const array& input, const per_axis<double>& sigma, const per_axis<int>& order, const options& how,
                      const reach& ends) {
  return gaussian("ndimage::gaussian_filter", input, sigma, order, how, ends);
}

array gaussian_filter1d(const array& input, double sigma, int axis, int order, const options& how, const reach& ends) {
  constexpr const char* call = "ndimage::gaussian_filter1d";
  return gaussian(call, input, sigma, order, along_axis(call, how, axis), ends);
}

array gaussian_laplace(const array& input, const per_axis<double>& sigma, const options& how, const reach& ends) {
  constexpr const char* call = "ndimage::gaussian_laplace";
  return sum_over_axes(call, input, how,
                       [&](std::int64_t k) { return gaussian_derivative(call, input, sigma, k, 2, how, ends); });
}

array gaussian_gradient_magnitude(const array& input, const per_axis<double>& sigma, const options& how,
                                  const reach& ends) {
  constexpr const char* call = "ndimage::gaussian_gradient_magnitude";
  array total = sum_over_axes(call, input, how, [&](std::int64_t k) {
    return square(gaussian_derivative(call, input, sigma, k, 1, how, ends));
  });
  if (windows_of(call, input, how).empty()) return total;
  return stored_as(sqrt(std::move(total)), types_for(call, input, how).result);
}

array uniform_filter(const array& input, const per_axis<std::int64_t>& size, const options& how) {
  return uniform("ndimage::uniform_filter", input, size, how);
}

array uniform_filter1d(const array& input, std::int64_t size, int axis, const options& how) {
  constexpr const char* call = "ndimage::uniform_filter1d";
  return uniform(call, input, size, along_axis(call, how, axis));
}

array sobel(const array& input, int axis, const options& how) {
  return edges("ndimage::sobel", input, axis, how, {1, 2, 1});
}
array prewitt(const array& input, int axis, const options& how) {
  return edges("ndimage::prewitt", input, axis, how, {1, 1, 1});
}

array laplace(const array& input, const options& how) {
  constexpr const char* call = "ndimage::laplace";
  return sum_over_axes(call, input, how, [&](std::int64_t k) {
    passes filter{call, input, how};
    filter.correlate(windows_of(call, input, how)[k], {1, -2, 1});
    return std::move(filter).result();
  });
}

}  // namespace lockstep::ndimage
