#include <lockstep/array/sorting.hpp>

#include "numpy/order/sorting.hpp"
#include "numpy/order/support.hpp"
#include "trace/axis_order.hpp"

namespace lockstep {
namespace {

using namespace arrays;

enum class wanted : std::uint8_t { elements, positions, positions_of_uniform };

array sort_rows(const char* call, array rows, wanted what, sort_order direction);

/// The positions that sort the rows of `keys`, where ties keep the order of the positions `so_far`.
array refine(const char* call, const array& so_far, const array& keys, sort_order direction) {
  return pick_in_rows(call, so_far, sort_rows(call, pick_in_rows(call, keys, so_far), wanted::positions, direction));
}

array sort_rows(const char* call, array rows, wanted what, sort_order direction) {
  const dtype type = what == wanted::elements ? rows.dtype() : int64;
  if (rows.size() == 0) return empty_like(rows, type);
  if (ir::is_complex(rows.dtype())) {
    array positions = refine(call, sort_rows(call, imag(rows), wanted::positions, direction), real(rows), direction);
    positions =
        refine(call, positions, astype(isnan(real(rows)), uint8) * 2 + isnan(imag(rows)), sort_order::ascending);
    return what == wanted::positions ? positions : pick_in_rows(call, rows, positions);
  }
  const shape extents = rows.shape();
  const double operations = 50.0 * ir::bytes_of(rows.dtype()) * static_cast<double>(rows.size());
  const ir::routine_kind::sort asked{.positions = what != wanted::elements,
                                     .descending = direction == sort_order::descending,
                                     .is_uniform = what == wanted::positions_of_uniform};
  return run_routine(call, {.kind = asked, .operations = operations}, {std::move(rows)}, {{type, extents}})[0];
}

array sort_along(const char* call, array a, int axis, wanted what, sort_order direction = sort_order::ascending) {
  if (a.ndim() == 0 && what != wanted::elements) a = ravel(std::move(a));
  axis = axis_of(call, a, axis);
  const axis_order order = what == wanted::elements ? axis_order::of_model(a) : axis_order{};
  const int stored = order.position_of(axis), last = a.ndim() - 1;
  return order.restored(
      dense(moveaxis(sort_rows(call, moveaxis(order.permuted(a), stored, last), what, direction), last, stored)));
}

array partition_along(const char* call, array a, const std::vector<std::int64_t>& kth, int axis, wanted what) {
  array sorted = sort_along(call, std::move(a), axis, what);
  const std::int64_t length = sorted.shape(axis);
  for (const std::int64_t k : kth)
    if (sorted.size() > 0 && (k < -length || k >= length))
      fail<value_error>(call, "kth is {}, which is outside an axis of {} elements", k, length);
  return sorted;
}

}  // namespace

array sort(array a, int axis, sort_order direction) {
  return sort_along("sort", std::move(a), axis, wanted::elements, direction);
}

array argsort(array a, int axis, sort_order direction) {
  return sort_along("argsort", std::move(a), axis, wanted::positions, direction);
}

array arrays::argsort_uniform(const char* call, array keys, int axis) {
  return sort_along(call, std::move(keys), axis, wanted::positions_of_uniform);
}

array lexsort(const std::vector<array>& keys, int axis) {
  constexpr const char* call = "lexsort";
  if (keys.empty()) fail<type_error>(call, "there must be at least one key");
  for (const array& key : keys)
    if (key.shape() != keys[0].shape())
      fail<value_error>(call, "all keys must have one shape, but there are {} and {}", to_string(keys[0].shape()),
                        to_string(key.shape()));
  if (keys[0].ndim() == 0) return zeros_like(keys[0], int64);
  axis = axis_of(call, keys[0], axis);
  const int last = keys[0].ndim() - 1;
  array positions = sort_along(call, moveaxis(keys[0], axis, last), last, wanted::positions);
  for (const array& key : std::span{keys}.subspan(1))
    positions = refine(call, positions, moveaxis(key, axis, last), sort_order::ascending);
  return dense(moveaxis(positions, last, axis));
}

array sort_complex(array a) {
  const dtype type =
      a.dtype() == complex64 || (ir::is_integer(a.dtype()) && itemsize(a.dtype()) <= 2) ? complex64 : complex128;
  return as_type(sort_along("sort_complex", std::move(a), -1, wanted::elements), type);
}

array partition(array a, const std::vector<std::int64_t>& kth, int axis) {
  return partition_along("partition", std::move(a), kth, axis, wanted::elements);
}

array argpartition(array a, const std::vector<std::int64_t>& kth, int axis) {
  return partition_along("argpartition", std::move(a), kth, axis, wanted::positions);
}

}  // namespace lockstep
