#include <lockstep/array/histograms.hpp>
#include <lockstep/array/quantiles.hpp>
#include <lockstep/array/searching.hpp>

#include "numpy/order/density.hpp"
#include "numpy/order/scatter.hpp"
#include "numpy/order/support.hpp"

#include <cmath>
#include <numbers>

namespace lockstep {
namespace {

using namespace arrays;

dtype real_type(const array& a) { return a.dtype() == float32 ? float32 : float64; }

/// The first edge and the last.
std::pair<array, array> outer_edges(const char* call, const array& a, const binning& bins) {
  if (!bins.range && a.size() > 0) {
    const array low = astype(min(a), real_type(a)), high = astype(max(a), real_type(a)), same = low == high;
    return {provided(call, isfinite(low) & isfinite(high), "the values have no finite range; give one",
                     where(same, low - 0.5, low)),
            where(same, high + 0.5, high)};
  }
  const auto [low, high] = bins.range.value_or(std::pair{0.0, 1.0});
  if (!std::isfinite(low) || !std::isfinite(high) || low > high)
    fail<value_error>(call, "a range must be finite and rise, unlike ({}, {})", low, high);
  const double margin = low == high ? 0.5 : 0;
  return {full({}, low - margin, float64, a.device()), full({}, high + margin, float64, a.device())};
}

/// 0 if the values have no spread.
double width_by(bin_rule rule, const array& values) {
  const auto n = static_cast<double>(values.size());
  const auto spread = [&] { return max(values).item<double>() - min(values).item<double>(); };
  switch (rule) {
    case bin_rule::square_root: return spread() / std::sqrt(n);
    case bin_rule::sturges: return spread() / (std::log2(n) + 1);
    case bin_rule::rice: return spread() / (2 * std::pow(n, 1.0 / 3));
    case bin_rule::scott:
      return std::pow(24 * std::sqrt(std::numbers::pi) / n, 1.0 / 3) * stddev(values).item<double>();
    case bin_rule::freedman_diaconis: {
      const std::vector quartiles = to_vector<double>(quantile(values, asarray({0.25, 0.75}, values.device())));
      return 2 * (quartiles[1] - quartiles[0]) * std::pow(n, -1.0 / 3);
    }
    case bin_rule::doane: {
      const auto deviation = stddev(values).item<double>();
      if (n <= 2 || deviation == 0) return 0;
      const array skew = mean(pow((values - mean(values)) / deviation, 3));
      const double usual_skew = std::sqrt(6 * (n - 2) / ((n + 1) * (n + 3)));
      return spread() / (1 + std::log2(n) + std::log2(1 + std::abs(skew.item<double>()) / usual_skew));
    }
    default:
      return std::min(
          std::max(width_by(bin_rule::freedman_diaconis, values), width_by(bin_rule::square_root, values) / 2),
          width_by(bin_rule::sturges, values));
  }
}

std::int64_t count_by(const char* call, const array& a, const binning& bins, double span) {
  const array values = bins.range ? extract((a >= bins.range->first) & (a <= bins.range->second), a) : a;
  const double width = values.size() == 0 ? 0 : width_by(*bins.rule, values);
  if (width == 0) return 1;
  const double count = std::ceil(span / (ir::is_float(a.dtype()) ? width : std::max(width, 1.0)));
  if (!(count < 0x1p56)) fail<value_error>(call, "the rule asks for {} bins; give their number", count);
  return static_cast<std::int64_t>(count);
}

/// Edges of equal bins have the type `narrow`, if that is given, and the bits that `linspace` gives in NumPy.
array edges_for(const char* call, const array& a, const binning& bins, std::optional<dtype> narrow) {
  refuse_complex(call, a);
  if (const std::optional<array>& edges = bins.edges) {
    require_vector(call, "the edges", *edges);
    refuse_complex(call, *edges);
    if (edges->size() == 0) fail<value_error>(call, "there must be at least one edge");
    return provided(call, !any((*edges)[slice{0, -1}] > (*edges)[slice{1, end}]), "the edges must rise", *edges);
  }
  const auto [low, high] = outer_edges(call, a, bins);
  const std::int64_t count = bins.rule ? count_by(call, a, bins, (high - low).item<double>()) : bins.count;
  if (count < 1) fail<value_error>(call, "there must be at least one bin, not {}", count);
  const array number = arange(static_cast<std::uint64_t>(count) + 1, int64, a.device());
  array edges = where(number == count, high, astype(number, low.dtype()) * ((high - low) / count) + low);
  if (!narrow) return edges;
  edges = as_type(std::move(edges), *narrow);
  return provided(call, all(edges[slice{0, -1}] < edges[slice{1, end}]),
                  fmt::format("the range is too narrow for {} bins of {}; use fewer", count, to_string(*narrow)),
                  edges);
}

/// For the routines, which need floats.
std::optional<std::vector<array>> as_reals(const array& edges, const array& values) {
  const dtype type = promote_types(edges.dtype(), values.dtype());
  if (!ir::is_float(type) || values.size() == 0 || edges.size() < 2 || edges.size() > INT32_MAX) return {};
  return std::vector{as_type(edges, type), as_type(values, type)};
}

/// The bin of each of a vector of values, or -1.
array bins_of(const char* call, const array& edges, const array& values) {
  if (std::optional operands = as_reals(edges, values))
    return run_routine(call, {ir::routine_kind::find_bins{}}, *std::move(operands), {{int32, values.size()}})[0];
  return where(values <= edges[-1], searchsorted(edges[slice{0, -1}], values, side::right) - 1, -1);
}

array totals_of(const char* call, const shape& extents, const array& bins, const std::optional<array>& weights) {
  const array terms = weights ? ravel(*weights) : ones({}, int64, bins.device());
  return scatter(call, combiner::add, zeros(extents, terms.dtype(), bins.device()), bins, terms);
}

void require_same_shape(const char* call, const array& a, const std::optional<array>& other) {
  if (other && other->shape() != a.shape())
    fail<value_error>(call, "values and weights must all have one shape, but there are {} and {}", to_string(a.shape()),
                      to_string(other->shape()));
}

std::optional<array> as_float64(const char* call, const std::optional<array>& weights) {
  if (weights) refuse_complex(call, *weights);
  return weights ? std::optional{as_type(*weights, float64)} : std::nullopt;
}

histogramdd_result count_points(const char* call, const std::vector<array>& coordinates,
                                const std::vector<binning>& bins, const std::optional<array>& weights, bool density) {
  const int rank = static_cast<int>(coordinates.size());
  if (rank == 0 || (bins.size() != 1 && std::ssize(bins) != rank))
    fail<value_error>(call, "points of {} coordinates cannot have bins for {}", rank, bins.size());
  histogramdd_result made;
  std::vector<std::int64_t> extents;
  array cells;
  for (int axis = 0; axis < rank; ++axis) {
    require_vector(call, "each coordinate", coordinates[axis]);
    require_same_shape(call, coordinates[0], coordinates[axis]);
    made.edges.push_back(edges_for(call, coordinates[axis], bins[bins.size() == 1 ? 0 : axis], {}));
    extents.push_back(made.edges.back().size() - 1);
    const array own = bins_of(call, made.edges.back(), coordinates[axis]);
    cells = axis == 0 ? own : where((cells < 0) | (own < 0), -1, astype(cells, int64) * extents.back() + own);
  }
  require_same_shape(call, coordinates[0], weights);
  made.counts = as_type(totals_of(call, extents, cells, as_float64(call, weights)), float64);
  if (density) made.counts = as_density(made.counts, made.edges);
  return made;
}

}  // namespace

array arrays::as_density(array counts, std::span<const array> edges) {
  const array total = sum(counts);
  const auto rank = static_cast<int>(edges.size());
  for (int axis = 0; axis < rank; ++axis) {
    const array widths = as_type(edges[axis][slice{1, end}] - edges[axis][slice{0, -1}], float64);
    counts = counts / along(widths, axis, rank);
  }
  return counts / total;
}

array histogram_bin_edges(const array& a, const binning& bins) {
  return edges_for("histogram_bin_edges", a, bins, real_type(a));
}

histogram_result histogram(const array& a, const binning& bins, const std::optional<array>& weights, bool density) {
  constexpr const char* call = "histogram";
  require_same_shape(call, a, weights);
  if (bins.rule && weights) fail<type_error>(call, "no rule chooses bins for weighted values; give their number");
  const array edges = edges_for(call, a, bins, real_type(a)), values = ravel(a);
  const std::int64_t count = edges.size() - 1;
  std::optional operands =
      !weights && count <= ir::routine_kind::count_bins::most_bins ? as_reals(edges, values) : std::nullopt;
  const array counts =
      operands ? run_routine(call, {ir::routine_kind::count_bins{}}, *std::move(operands), {{int64, count}})[0]
               : totals_of(call, count, bins_of(call, edges, values), weights);
  return {density ? as_density(counts, {&edges, 1}) : counts, edges};
}

histogramdd_result histogramdd(const std::vector<array>& coordinates, const std::vector<binning>& bins,
                               const std::optional<array>& weights, bool density) {
  return count_points("histogramdd", coordinates, bins, weights, density);
}

histogramdd_result histogram2d(const array& x, const array& y, const std::vector<binning>& bins,
                               const std::optional<array>& weights, bool density) {
  const dtype type = promote_types(x.dtype(), y.dtype());
  return count_points("histogram2d", {as_type(x, type), as_type(y, type)}, bins, weights, density);
}

array bincount(const array& a, const std::optional<array>& weights, std::int64_t minlength) {
  constexpr const char* call = "bincount";
  require_vector(call, "the array", a);
  require_same_shape(call, a, weights);
  if (minlength < 0) fail<value_error>(call, "minlength cannot be negative, as {} is", minlength);
  if (a.size() == 0) return zeros(minlength, int64, a.device());
  if (ir::is_inexact(a.dtype()))
    fail<type_error>(call, "it counts integers, not {}; see ls::histogram", to_string(a.dtype()));
  const array last = where(min(a) < 0, -1, astype(max(a), int64));
  const auto greatest = last.item<std::int64_t>();
  if (greatest < 0 || greatest == INT64_MAX) fail<value_error>(call, "an element is negative, or far too large");
  return totals_of(call, std::max(greatest + 1, minlength),
                   as_type(a, promote_types(a.dtype(), int32) == int32 ? int32 : int64), as_float64(call, weights));
}

}  // namespace lockstep
