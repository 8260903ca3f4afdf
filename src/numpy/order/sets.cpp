#include <lockstep/array/scans.hpp>
#include <lockstep/array/searching.hpp>
#include <lockstep/array/sets.hpp>
#include <lockstep/array/sorting.hpp>

#include "numpy/order/scatter.hpp"
#include "numpy/order/support.hpp"

namespace lockstep {
namespace {

using namespace arrays;

/// Whether each of the sorted elements, or rows, differs from the one before.
array run_starts(const array& sorted, bool equal_nan) {
  array starts = ones(sorted.shape(0), bool_, sorted.device());
  const array before = sorted[slice{0, -1}], after = sorted[slice{1, end}];
  array differs = equal_nan ? (after != before) & !isnan(before) : after != before;
  starts[slice{1, end}] = sorted.ndim() == 1 ? std::move(differs) : any(std::move(differs), 1);
  return starts;
}

array run_lengths(const array& firsts, std::int64_t length) {
  if (firsts.size() == 0) return copy(firsts);
  return concatenate({firsts[slice{1, end}], full(1, length, int64, firsts.device())}) - firsts;
}

/// All but the values, given the positions that sort the elements.
unique_result describe_runs(const array& positions, const array& starts) {
  constexpr const char* call = "unique";
  const array firsts = flatnonzero(starts);
  return {{},
          pick(call, positions, firsts),
          scatter(call, combiner::assign, empty_like(positions), positions, cumsum(starts) - 1),
          run_lengths(firsts, positions.size())};
}

/// Where each element of `a` is, or would be, in a sorted vector that is not empty.
array nearest_in(const array& sorted, const array& a) { return searchsorted(sorted[slice{0, -1}], a); }

array is_among(const array& a, const array& set) {
  constexpr std::int64_t most_members = 1 << 30;
  if (a.size() == 0 || set.size() == 0) return zeros(a.shape(), bool_, a.device());
  if (set.size() > most_members)
    return is_among(a, set[slice{0, most_members}]) | is_among(a, set[slice{most_members, end}]);
  const dtype type = promote_types(a.dtype(), set.dtype());
  const double operations = 40 * static_cast<double>(a.size() + set.size());
  return run_routine("isin", {.kind = ir::routine_kind::contains{}, .operations = operations},
                     {as_type(set, type), as_type(a, type)}, {{bool_, a.shape()}})[0];
}

/// True for uint64 and a signed integer. Their common type is float64, in which different integers can be equal.
bool have_no_common_integer(const array& a, const array& b) {
  return !ir::is_inexact(a.dtype()) && !ir::is_inexact(b.dtype()) && promote_types(a.dtype(), b.dtype()) == float64;
}

}  // namespace

array unique(array a, bool equal_nan) {
  const array sorted = sort(ravel(std::move(a)));
  array starts = run_starts(sorted, equal_nan);
  return extract(std::move(starts), sorted);
}

unique_counts_result unique_counts(array a, bool equal_nan) {
  const array sorted = sort(ravel(std::move(a))), firsts = flatnonzero(run_starts(sorted, equal_nan));
  return {pick("unique_counts", sorted, firsts), run_lengths(firsts, sorted.size())};
}

unique_result unique_all(const array& a, bool equal_nan) {
  const array flat = ravel(a), positions = argsort(flat);
  const array starts = run_starts(pick("unique", flat, positions), equal_nan);
  unique_result made = describe_runs(positions, starts);
  made.values = pick("unique", flat, made.indices);
  made.inverse_indices = reshape(made.inverse_indices, a.shape());
  return made;
}

unique_result unique_slices(const array& a, int axis) {
  constexpr const char* call = "unique";
  axis = axis_of(call, a, axis);
  const std::int64_t count = a.shape(axis);
  const array rows = reshape(moveaxis(a, axis, 0), {count, count == 0 ? 0 : a.size() / count});
  const array positions = rows.size() == 0 ? arange(count, int64, a.device()) : lexsort(unstack(flip(rows, 1), 1));
  const array starts = run_starts(slices_at(call, rows, 0, positions), false);
  unique_result made = describe_runs(positions, starts);
  made.values = slices_at(call, a, axis, made.indices);
  return made;
}

array isin(const array& a, array set) {
  if (!have_no_common_integer(a, set)) return is_among(a, ravel(std::move(set)));
  // Both types hold just the numbers that are not negative as an int64.
  const array numbers = as_type(a, int64);
  return (numbers >= 0) & isin(numbers, as_type(std::move(set), int64));
}

array intersect1d(array a, array b) {
  const bool is_mixed = have_no_common_integer(a, b);
  const dtype type = is_mixed ? a.dtype() : promote_types(a.dtype(), b.dtype());
  const array values = unique(as_type(std::move(a), type));
  array common = isin(values, std::move(b));
  return as_type(extract(std::move(common), values), is_mixed ? int64 : type);
}

intersection intersect1d_with_indices(const array& a, const array& b) {
  const array values = intersect1d(a, b);
  const auto first_in = [&](const array& each) {
    const array flat = ravel(each), positions = argsort(flat);
    const array sought = have_no_common_integer(each, values) ? as_type(values, uint64) : values;
    return pick("intersect1d", positions, nearest_in(pick("intersect1d", flat, positions), sought));
  };
  return {values, first_in(a), first_in(b)};
}

array union1d(const array& a, const array& b) { return unique(concatenate({a, b}, std::nullopt)); }

array setdiff1d(array a, array b, bool assume_unique) {
  const array values = assume_unique ? std::move(a) : unique(std::move(a));
  array absent = !isin(values, std::move(b));
  return extract(std::move(absent), values);
}

array setxor1d(array a, array b) {
  const array both = sort(concatenate({unique(std::move(a)), unique(std::move(b))}));
  array alone = run_starts(both, false);
  alone[slice{0, -1}] &= alone[slice{1, end}];
  return extract(std::move(alone), both);
}

}  // namespace lockstep
