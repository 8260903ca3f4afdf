// The part of <lockstep/array/searching.hpp> that searches sorted vectors.
#include <lockstep/array/searching.hpp>
#include <lockstep/array/sorting.hpp>

#include "numpy/order/support.hpp"
#include "trace/promotion.hpp"

#include <cmath>

namespace lockstep {
namespace {

using namespace arrays;

array search(const char* call, array sorted, array values, side among_equals) {
  if (sorted.size() == 0 || values.size() == 0) return zeros_like(values, int64);
  const dtype type = promote_types(sorted.dtype(), values.dtype());
  const shape extents = values.shape();
  const double operations = 10 * std::log2(sorted.size()) * static_cast<double>(values.size());
  return run_routine(call,
                     {.kind = ir::routine_kind::search{.right = among_equals == side::right}, .operations = operations},
                     {as_type(std::move(sorted), type), as_type(std::move(values), type)}, {{int64, extents}})[0];
}

/// Between the points `j` and `j + 1`. Where infinities give NaN from one of them, the other is tried.
array on_line(const array& x, const array& xp, const array& fp, const array& j, const array& next, bool is_part) {
  constexpr const char* call = "interp";
  const array x0 = pick(call, xp, j), x1 = pick(call, xp, next), y0 = pick(call, fp, j), y1 = pick(call, fp, next);
  const array slope = is_part ? (y1 - y0) * (1 / (x1 - x0)) : (y1 - y0) / (x1 - x0);  // as NumPy rounds each
  const array forward = slope * (x - x0) + y0, backward = slope * (x - x1) + y1;
  const array y = where(!isnan(forward), forward, where(isnan(backward) & (y0 == y1), y0, backward));
  return where(isnan(x) & (xp.size() > 1), x, where((x == x0) | (j == next), y0, y));
}

}  // namespace

array searchsorted(array sorted, operand values, side among_equals, const std::optional<array>& sorter) {
  constexpr const char* call = "searchsorted";
  require_vector(call, "the sorted array", sorted);
  if (sorter) {
    if (!ir::is_integer(sorter->dtype()))
      fail<type_error>(call, "the sorter must hold integers, not {}", to_string(sorter->dtype()));
    if (sorter->shape() != sorted.shape())
      fail<value_error>(call, "the sorter has shape {}, but the array has {}", to_string(sorter->shape()),
                        to_string(sorted.shape()));
    const array positions = astype(*sorter, int64), inside = clip(positions, 0, sorted.size() - 1);
    sorted = provided(call, all(inside == positions), "the sorter has an index outside the array",
                      pick(call, sorted, inside));
  }
  // As in NumPy, a number keeps its own precision here.
  array sought = array_in(values) != nullptr ? *array_in(values) : full({}, scalar_in(values), {}, sorted.device());
  consume(values);
  return search(call, std::move(sorted), std::move(sought), among_equals);
}

array digitize(const array& a, const array& edges, bool right) {
  constexpr const char* call = "digitize";
  require_vector(call, "the edges", edges);
  refuse_complex(call, a);
  refuse_complex(call, edges);
  const side among_equals = right ? side::left : side::right;
  if (edges.size() < 2) return search(call, edges, a, among_equals);
  const array before = edges[slice{0, -1}], after = edges[slice{1, end}], rises = !any(before > after);
  const array rising = provided(call, rises | !any(before < after), "the edges must only rise, or only fall",
                                where(rises, edges, edges[slice{{}, {}, -1}]));
  const array points = search(call, rising, a, among_equals);
  return where(rises, points, edges.size() - points);
}

array interp(array x, array xp, array fp, const std::optional<array>& left, const std::optional<array>& right,
             std::optional<double> period) {
  constexpr const char* call = "interp";
  require_vector(call, "xp", xp);
  require_vector(call, "fp", fp);
  refuse_complex(call, x);
  refuse_complex(call, xp);
  if (xp.size() != fp.size() || xp.size() == 0)
    fail<value_error>(call, "xp and fp need the same number of points, at least one, but have {} and {}", xp.size(),
                      fp.size());
  if (period == 0.0) fail<value_error>(call, "the period cannot be 0");
  const dtype type = ir::is_complex(fp.dtype()) ? complex128 : float64;
  x = as_type(std::move(x), float64);
  xp = as_type(std::move(xp), float64);
  fp = as_type(std::move(fp), type);
  if (period) {
    const double turn = std::abs(*period);
    const array angles = xp % turn, by_angle = argsort(angles), sorted = pick(call, angles, by_angle);
    x = x % turn;
    xp = concatenate({sorted[slice{-1, end}] - turn, sorted, sorted[slice{0, 1}] + turn});
    fp = pick(call, fp, concatenate({by_angle[slice{-1, end}], by_angle, by_angle[slice{0, 1}]}));
  }
  const array j = maximum(search(call, xp, x, side::right) - 1, 0), next = minimum(j + 1, xp.size() - 1);
  const array y = type == float64
                      ? on_line(x, xp, fp, j, next, false)
                      : make_complex(on_line(x, xp, real(fp), j, next, true),
                                     where(isnan(x) & (xp.size() > 1), 0, on_line(x, xp, imag(fp), j, next, true)));
  return where(x < xp[0], as_type(left.value_or(fp[0]), type),
               where(x > xp[-1], as_type(right.value_or(fp[-1]), type), y));
}

}  // namespace lockstep
