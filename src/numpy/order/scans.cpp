#include <lockstep/array/scans.hpp>

#include "numpy/order/combiners.hpp"
#include "numpy/order/scatter.hpp"
#include "numpy/order/support.hpp"
#include "runtime/backend.hpp"
#include "trace/axis_order.hpp"
#include "trace/promotion.hpp"

#include <cmath>

namespace lockstep {
namespace {

using namespace arrays;

dtype total_type(const char* call, combiner how, dtype terms, std::optional<dtype> asked) {
  if (how == combiner::assign) fail<value_error>(call, "combiner::assign makes no total; choose another");
  const bool widens = (how == combiner::add || how == combiner::multiply) && !ir::is_inexact(terms);
  return asked.value_or(!widens ? terms : ir::is_unsigned(terms) ? uint64 : int64);
}

array scan_in_c_order(const char* call, combiner how, array a, int axis, dtype type) {
  const shape extents = a.shape();
  std::int64_t columns = 1;
  for (int k = axis + 1; k < a.ndim(); ++k) columns *= extents[k];
  // The host's threads and vectors share columns, so a few long ones go faster as rows.
  if (const int last = a.ndim() - 1; columns > 1 && columns < 16 && extents[axis] > 64 &&
                                     state_of(call, a).device->target().model != runtime::execution_model::simt)
    return copy(moveaxis(scan_in_c_order(call, how, moveaxis(a, axis, last), last, type), last, axis));
  return run_routine(call, {ir::routine_kind::scan{how, axis}}, {as_type(std::move(a), type)}, {{type, extents}})[0];
}

array scan(const char* call, combiner how, array a, int axis, std::optional<dtype> asked) {
  axis = axis_of(call, a, axis);
  const dtype type = total_type(call, how, a.dtype(), asked);
  how = combiner_for(call, how, type);
  if (a.size() == 0 || a.shape(axis) == 1) return astype(std::move(a), type);
  const axis_order order = axis_order::of_operand(a);
  a = order.permuted(a);
  return order.restored(scan_in_c_order(call, how, std::move(a), order.position_of(axis), type));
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
  const array initial = full(with_extent(totals, along, 1), how == combiner::multiply, totals.dtype(), totals.device());
  return concatenate({initial, totals}, along);
}

array nan_as(array a, bool number) { return ir::is_inexact(a.dtype()) ? where(isnan(a), number, a) : std::move(a); }

}  // namespace

array accumulate(combiner how, array a, int axis, std::optional<dtype> type) {
  return scan("accumulate", how, std::move(a), axis, type);
}

array reduceat(combiner how, const array& a, const array& starts, int axis, std::optional<dtype> type) {
  constexpr const char* call = "reduceat";
  require_vector(call, "the indices", starts);
  axis = axis_of(call, a, axis);
  type = total_type(call, how, a.dtype(), type);
  const std::int64_t length = a.shape(axis), count = starts.size();
  if (count == 0) return empty(with_extent(a, axis, 0), *type, a.device());
  if (ir::is_inexact(starts.dtype())) fail<type_error>(call, "indices are integers, not {}", to_string(starts.dtype()));
  const array first = astype(starts, int64),
              stops = concatenate({first[slice{1, end}], full(1, length, int64, a.device())});
  const array further = maximum(stops - first - 1, 0), ends = cumsum(further);
  const auto terms = where(all((first >= 0) & (first < length)), ends[-1], -1).item<std::int64_t>();
  if (terms < 0) fail<index_error>(call, "an index is outside an axis of {} elements", length);

  // Each total starts as its first element, and the further ones are scattered into it.
  const array totals = astype(slices_at(call, a, axis, first), *type), term = arange(terms, int64, a.device());
  const array owner = run_numbers(call, ends, terms);
  const array cells = reshape(arange(totals.size(), int64, a.device()), totals.shape());
  return scatter(call, how, totals, a.ndim() == 1 ? owner : slices_at(call, cells, axis, owner),
                 astype(slices_at(call, a, axis, term + pick(call, stops - ends, owner)), *type));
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
  array result = dense(astype(phases, type));
  slice_along_axis(result, {1, end}, axis)(ellipsis) = later + cumsum(corrections, axis);
  return result;
}

}  // namespace lockstep
