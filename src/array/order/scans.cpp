#include <lockstep/array/scans.hpp>

#include "array/order/combiners.hpp"
#include "array/order/support.hpp"
#include "array/promotion.hpp"
#include "routines/order/routines.hpp"

#include <cmath>

namespace lockstep {
namespace {

using namespace arrays;

array scan(const char* call, combiner how, array a, int axis, std::optional<dtype> asked) {
  if (how == combiner::assign) fail<value_error>(call, "combiner::assign accumulates nothing; choose another");
  axis = axis_of(call, a, axis);
  const bool widens = (how == combiner::add || how == combiner::multiply) && !ir::is_inexact(a.dtype());
  const dtype type = asked.value_or(!widens ? a.dtype() : ir::is_unsigned(a.dtype()) ? uint64 : int64);
  how = combiner_for(call, how, type);
  if (a.size() == 0 || a.shape(axis) == 1) return astype(std::move(a), type);

  const shape extents = a.shape();
  std::int64_t columns = 1;
  for (int k = axis + 1; k < a.ndim(); ++k) columns *= extents[k];
  // The host's threads and vectors share columns, so a few long ones go faster as rows.
  if (const int last = a.ndim() - 1; columns > 1 && columns < 16 && extents[axis] > 64 &&
                                     state_of(call, a).device->target().model != runtime::execution_model::simt)
    return copy(moveaxis(scan(call, how, moveaxis(a, axis, last), last, type), last, axis));
  return run_routine(call, {"scan", order::scan, {}, {static_cast<int>(how), axis}}, {as_type(std::move(a), type)},
                     {{type, extents}})[0];
}

array scan_or_flat(const char* call, combiner how, array a, std::optional<int> axis, std::optional<dtype> type) {
  if (!axis || a.ndim() == 0) a = ravel(std::move(a));
  return scan(call, how, std::move(a), axis.value_or(0), type);
}

array cumulative(const char* call, combiner how, array a, std::optional<int> axis, std::optional<dtype> type,
                 bool include_initial) {
  if (!axis && a.ndim() > 1) fail<value_error>(call, "an array of shape {} needs an axis", to_string(a.shape()));
  array totals = scan_or_flat(call, how, std::move(a), axis, type);
  if (!include_initial) return totals;
  const int along = axis_of(call, totals, axis.value_or(0));
  const array initial =
      full(with_extent(totals, along, 1), how == combiner::multiply, totals.dtype(), totals.device());
  return concatenate({initial, totals}, along);
}

array nan_as(array a, bool number) { return ir::is_inexact(a.dtype()) ? where(isnan(a), number, a) : std::move(a); }

}  // namespace

array accumulate(combiner how, array a, int axis, std::optional<dtype> type) {
  return scan("accumulate", how, std::move(a), axis, type);
}

array cumsum(array a, std::optional<int> axis, std::optional<dtype> type) {
  return scan_or_flat("cumsum", combiner::add, std::move(a), axis, type);
}
array cumprod(array a, std::optional<int> axis, std::optional<dtype> type) {
  return scan_or_flat("cumprod", combiner::multiply, std::move(a), axis, type);
}
array nancumsum(array a, std::optional<int> axis, std::optional<dtype> type) {
  return scan_or_flat("nancumsum", combiner::add, nan_as(std::move(a), false), axis, type);
}
array nancumprod(array a, std::optional<int> axis, std::optional<dtype> type) {
  return scan_or_flat("nancumprod", combiner::multiply, nan_as(std::move(a), true), axis, type);
}

array cumulative_sum(array a, std::optional<int> axis, std::optional<dtype> type, bool include_initial) {
  return cumulative("cumulative_sum", combiner::add, std::move(a), axis, type, include_initial);
}
array cumulative_prod(array a, std::optional<int> axis, std::optional<dtype> type, bool include_initial) {
  return cumulative("cumulative_prod", combiner::multiply, std::move(a), axis, type, include_initial);
}

array unwrap(const array& phases, std::optional<double> discontinuity, int axis, scalar period) {
  axis = axis_of("unwrap", phases, axis);
  const array later = slice_along_axis(phases, {1, end}, axis), steps = later - slice_along_axis(phases, {0, -1}, axis);
  const dtype type = (steps + period).dtype();
  const double length = real_of(period);
  const bool whole = ir::is_integer(type);
  const scalar half = whole ? scalar{static_cast<std::int64_t>(std::floor(length / 2))} : scalar{length / 2};
  array shortest = (steps + half) % period - half;
  if (!whole || std::fmod(length, 2) == 0)  // a step of half a period keeps its direction
    shortest = where((shortest == -real_of(half)) & (steps > 0), half, shortest);
  const array corrections = where(abs(steps) < discontinuity.value_or(length / 2), 0, shortest - steps);
  array result = astype(phases, type);
  slice_along_axis(result, {1, end}, axis)(ellipsis) = later + cumsum(corrections, axis);
  return result;
}

}  // namespace lockstep
