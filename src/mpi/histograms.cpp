// The library chooses the edges from the extremes of all values. Counts add as integers, and weights by `scatter_add`.
#include <lockstep/array/joining.hpp>
#include <lockstep/array/searching.hpp>

#include "mpi/channel.hpp"
#include "numpy/order/density.hpp"
#include "numpy/shapes/tools.hpp"
#include "runtime/jit/disk_cache.hpp"

namespace lockstep::mpi {
namespace {

using namespace arrays;

/// A few values for which the library chooses the same edges as for those of all processes.
array stand_in(const char* call, const communicator& among, const array& values, const binning& bins) {
  if (bins.rule && !bins.edges)
    fail<value_error>(call, "a rule would need every process's values in one place; give the number of bins");
  const bool needs_range = !bins.range && !bins.edges;
  channel_of(among).rendezvous(call,
                               fmt::format("{} and {} range", to_string(values.dtype()), needs_range ? "no" : "a"));
  array flat = ravel(values);
  if (!needs_range) return zeros(2, values.dtype(), values.device());
  const partition rows = partition::from_counts(among, flat.size());
  if (rows.total() == 0) return flat;
  const array least = rows.min(flat);
  return stack({least, rows.max(flat)});
}

void require_same_edges(const char* call, const communicator& among, const std::vector<array>& edges, bool weighted) {
  std::string arguments = weighted ? "weights" : "no weights";
  for (const array& each : edges) {
    const std::vector<double> numbers = to_vector<double>(each);
    const std::string_view bytes{reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(double)};
    arguments += fmt::format(", {} bins from {} to {} (edges {})", numbers.size() - 1, numbers.front(), numbers.back(),
                             runtime::hash_of({bytes}).substr(0, 8));
  }
  channel_of(among).rendezvous(call, arguments);
}

array added_counts(const char* call, const communicator& among, const array& own) {
  std::vector counts = to_vector<std::uint64_t>(own);
  channel_of(among).rendezvous(call, "its counts");
  channel_of(among).sum(counts);
  return astype(asarray(counts, own.shape(), own.device()), own.dtype());
}

/// Values outside go to one more cell, since the number of terms decides how finely each is rounded.
array added_weights(const communicator& among, const std::vector<array>& coordinates, const std::vector<array>& edges,
                    const array& weights) {
  std::vector<std::int64_t> extents;
  std::int64_t size = 1;
  const array totals = [&] {
    array cell = zeros({}, int64, weights.device()), inside = ones({}, bool_, weights.device());
    for (std::size_t axis = 0; axis < edges.size(); ++axis) {
      const array values = ravel(coordinates[axis]), &bounds = edges[axis];
      size *= extents.emplace_back(bounds.size() - 1);
      inside = inside & (values >= bounds[0]) & (values <= bounds[-1]);
      cell = cell * extents.back() + searchsorted(bounds[slice{0, -1}], values, side::right) - 1;
    }
    const array sums = zeros(size + 1, weights.dtype(), weights.device());
    among.scatter_add(sums, {where(inside & (size > 0), cell, size)}, ravel(weights));
    return sums;
  }();
  return copy(reshape(totals[slice{0, -1}], extents));
}

}  // namespace

histogram_result communicator::histogram(const array& a, const binning& bins, const std::optional<array>& weights,
                                         bool density) const {
  constexpr const char* call = "mpi::communicator::histogram";
  const array edges = histogram_bin_edges(stand_in(call, *this, a, bins), bins);
  array counts = lockstep::histogram(a, {.edges = edges}, weights).counts;  // with weights, only for its checks
  if (weights) counts = {};
  require_same_edges(call, *this, {edges}, weights.has_value());
  counts = weights ? added_weights(*this, {a}, {edges}, *weights) : added_counts(call, *this, counts);
  return {density ? as_density(counts, {&edges, 1}) : counts, edges};
}

histogramdd_result communicator::histogramdd(const std::vector<array>& coordinates, const std::vector<binning>& bins,
                                             const std::optional<array>& weights, bool density) const {
  constexpr const char* call = "mpi::communicator::histogramdd";
  const int rank = static_cast<int>(coordinates.size());
  if (rank == 0 || (bins.size() != 1 && bins.size() != coordinates.size()))
    fail<value_error>(call, "points of {} coordinates cannot have bins for {}", rank, bins.size());
  std::vector<binning> fixed;
  for (int axis = 0; axis < rank; ++axis) {
    const binning& own = bins[bins.size() == 1 ? 0 : axis];
    fixed.push_back({.edges = lockstep::histogramdd({stand_in(call, *this, coordinates[axis], own)}, {own}).edges[0]});
  }
  auto [counts, edges] = lockstep::histogramdd(coordinates, fixed, weights);
  if (weights) counts = {};
  require_same_edges(call, *this, edges, weights.has_value());
  counts = weights ? added_weights(*this, coordinates, edges, as_type(*weights, float64))
                   : added_counts(call, *this, counts);
  return {density ? as_density(counts, edges) : counts, edges};
}

histogramdd_result communicator::histogram2d(const array& x, const array& y, const std::vector<binning>& bins,
                                             const std::optional<array>& weights, bool density) const {
  const dtype type = promote_types(x.dtype(), y.dtype());
  return histogramdd({as_type(x, type), as_type(y, type)}, bins, weights, density);
}

}  // namespace lockstep::mpi
