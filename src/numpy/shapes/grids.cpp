#include <lockstep/array/grids.hpp>
#include <lockstep/array/joining.hpp>

#include "numpy/shapes/tools.hpp"
#include "trace/recorder.hpp"

namespace lockstep {
namespace {

using namespace arrays;

std::int64_t size_of(const char* call, const shape& extents) {
  const recording lock;
  return checked_shape(call, extents)->size;
}

}  // namespace

std::vector<array> meshgrid(const std::vector<array>& vectors, grid_order order, bool sparse) {
  std::vector<array> grids;
  for (std::size_t k = 0; k < vectors.size(); ++k) {
    std::vector<std::int64_t> extents(vectors.size(), 1);
    extents[k] = vectors[k].size();
    if (order == grid_order::xy && vectors.size() > 1) std::swap(extents[0], extents[1]);
    grids.push_back(reshape(vectors[k], extents));
  }
  if (!sparse) grids = broadcast_arrays(grids);
  for (array& each : grids) each = copy(std::move(each));
  return grids;
}

array indices(const shape& extents, dtype type, device on) {
  const auto rank = static_cast<int>(extents.size());
  std::vector<std::int64_t> whole(extents.begin(), extents.end());
  whole.insert(whole.begin(), rank);
  const array which = along(arange(rank, int32, on), 0, rank + 1);
  array result = zeros(whole, type, on);
  for (int k = 0; k < rank; ++k)
    result = where(which == k, along(arange(extents[k], type, on), k, rank), std::move(result));
  return result;
}

array linspace(const array& start, const array& stop, std::int64_t count, bool endpoint) {
  if (count < 0) fail<value_error>("linspace", "the count must be 0 or more, not {}", count);
  const dtype type = inexact_type(promote_types(start.dtype(), stop.dtype()));
  const array extent = as_type(stop, type) - as_type(start, type);
  const array numbers = along(arange(count, int64, start.device()), 0, extent.ndim() + 1);
  const std::int64_t intervals = std::max<std::int64_t>(count - (endpoint ? 1 : 0), 1);
  array result = astype(numbers, type) * (extent / intervals) + as_type(start, type);
  return endpoint ? where(numbers == intervals, as_type(stop, type), std::move(result)) : result;
}

array logspace(double start, double stop, std::int64_t count, double base, dtype type, bool endpoint, device on) {
  return as_type(pow(base, linspace(start, stop, count, float64, endpoint, on)), type);
}

array geomspace(double start, double stop, std::int64_t count, dtype type, bool endpoint, device on) {
  if (start == 0 || stop == 0) fail<value_error>("geomspace", "a geometric sequence cannot include 0");
  return as_type(geomspace(full({}, start, float64, on), full({}, stop, float64, on), count, endpoint), type);
}

array geomspace(const array& start, const array& stop, std::int64_t count, bool endpoint) {
  const dtype type = promote_types(promote_types(start.dtype(), stop.dtype()), float64);
  const array first = as_type(start, type), last = as_type(stop, type), side = sign(first);
  array result = side * pow(10.0, linspace(log10(first / side), log10(last / side), count, endpoint));
  const array numbers = along(arange(count, int64, start.device()), 0, result.ndim());
  if (endpoint) result = where(numbers == count - 1, last, std::move(result));
  return where(numbers == 0, first, std::move(result));
}

std::vector<array> unravel_index(const array& positions, const shape& extents) {
  array left = within("unravel_index", positions, size_of("unravel_index", extents), index_mode::raise);
  std::vector<array> index(extents.size());
  for (std::size_t k = extents.size(); k-- > 0;) {
    index[k] = k == 0 ? left : left % extents[k];
    left = floor_divide(left, extents[k]);
  }
  return index;
}

array ravel_multi_index(const std::vector<array>& index, const shape& extents, const std::vector<index_mode>& modes) {
  constexpr const char* call = "ravel_multi_index";
  if (index.empty() || index.size() != extents.size() || (modes.size() != 1 && modes.size() != extents.size()))
    fail<value_error>(call, "{} arrays of indices and {} modes do not fit shape {}", index.size(), modes.size(),
                      to_string(extents));
  std::ignore = size_of(call, extents);
  array flat = within(call, index[0], extents[0], modes[0]);
  for (std::size_t k = 1; k < index.size(); ++k)
    flat = std::move(flat) * extents[k] + within(call, index[k], extents[k], modes[k % modes.size()]);
  return flat;
}

}  // namespace lockstep
