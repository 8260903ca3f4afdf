// Filters that choose one of the neighbours by its rank.
#include <lockstep/array/loops.hpp>

#include "numpy/loops/slices.hpp"
#include "numpy/numeric/common.hpp"
#include "scipy/ndimage/neighbourhood.hpp"
#include "trace/primitives.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

namespace lockstep::ndimage {
namespace {

using namespace arrays;
using numbers = std::vector<std::int64_t>;

/// What one kernel has room for.
constexpr std::size_t most_extreme_terms = 49, most_network_terms = 49, most_loose_terms = 9;
/// The extreme of a larger box is taken along one axis after another.
constexpr std::int64_t most_unseparated_terms = 9;

numbers first_numbers(std::int64_t count) {
  numbers list(count);
  std::iota(list.begin(), list.end(), 0);
  return list;
}

/// `chosen` are the neighbours that count.
array extreme(const neighbourhood& around, const numbers& chosen, bool greatest) {
  array result = around.at(chosen[0]);
  if (chosen.size() <= most_extreme_terms) {
    for (const std::int64_t k : std::span{chosen}.subspan(1))
      result = greatest ? maximum(std::move(result), around.at(k)) : minimum(std::move(result), around.at(k));
    return result;
  }
  array values = around.all();
  if (std::ssize(chosen) < around.size()) {
    std::vector<bool> counts(around.size());
    for (const std::int64_t k : chosen) counts[k] = true;
    values = where(around.aligned(asarray(counts, result.device())), std::move(values), result);
  }
  return greatest ? max(std::move(values), around.window_axes()) : min(std::move(values), around.window_axes());
}

/// Puts two wires in order. For floats, `minimum` and `maximum` would spend most of their time on NaN and on zeros.
void exchange(array& low, array& high) {
  const std::optional<array> swaps = ir::is_float(low.dtype()) ? std::optional{high < low} : std::nullopt;
  array lower = swaps ? where(*swaps, high, low) : minimum(low, high);
  high = swaps ? where(*swaps, low, high) : maximum(low, high);
  low = std::move(lower);
}

/// Batcher's merge exchange sorts them all, and the planner drops what does not lead to this rank.
array select_rank(const std::vector<array>& values, std::int64_t rank) {
  std::vector<array> wires = values;
  const std::size_t count = wires.size();
  for (std::size_t run = 1; run < count; run *= 2)
    for (std::size_t gap = run; gap > 0; gap /= 2)
      for (std::size_t first = gap % run; first + gap < count; first += 2 * gap)
        for (std::size_t k = first; k < first + gap && k + gap < count; ++k)
          if (k / (2 * run) == (k + gap) / (2 * run)) exchange(wires[k], wires[k + gap]);
  array result = wires[rank];
  if (ir::is_float(result.dtype()))
    for (const array& each : values) result = where(isnan(each), each, std::move(result));
  return result;
}

/// A loop of one iteration keeps the network in one kernel. Cut in two, it would store an array for every wire.
array by_network(const neighbourhood& around, const numbers& chosen, std::int64_t rank) {
  std::vector<array> state;
  for (const std::int64_t k : chosen) state.push_back(around.at(k));
  if (chosen.size() <= most_loose_terms) return select_rank(state, rank);
  state.push_back(full({}, true, bool_, state[0].device()));
  const auto once = [&](std::vector<array> wires) {
    wires[0] = select_rank({wires.begin(), wires.end() - 1}, rank);
    wires.back() = !wires.back();
    return wires;
  };
  const brief_loops brief;
  return while_loop([](const std::vector<array>& wires) { return wires.back(); }, once, state)[0];
}

/// At least `low`, and below `high`.
array between(const array& low, const array& high) {
  if (ir::is_integer(low.dtype())) return (low & high) + ((low ^ high) >> 1);
  const array middle = low * 0.5 + minimum(high, limits_of(low.dtype()).largest) * 0.5;
  return where((low <= middle) & (middle < high), middle, low);
}

/// Torben Mogensen's method, which needs no copy of the window: each element halves the range of values that holds its
/// answer, and narrows what is left to the nearest values that occur. Both loops run inside one kernel.
array by_bisection(const char* call, const neighbourhood& around, const numbers& chosen, std::int64_t rank) {
  const array origins = around.at(0);
  const device on = origins.device();
  numbers offsets;
  for (const std::int64_t k : chosen) offsets.push_back(around.offset_of(k));
  const array table = as_type(asarray(offsets, on), offset_type(origins));
  const dtype counter = chosen.size() < INT32_MAX ? int32 : int64;
  const auto halve = [&](const array& low, const array& high) {
    const array pivot = between(low, high);
    const auto look = [&](const array& k, const array& count, const array& below, const array& above) {
      const array value = gather(call, origins, gather(call, table[0], k)), is_low = value <= pivot;
      return std::tuple{k + 1, count + astype(is_low, counter), where(is_low & (value > below), value, below),
                        where((value > pivot) & (value < above), value, above)};
    };
    const auto [k, count, below, above] =
        repeat(chosen.size(), look, std::tuple{zeros({}, counter, on), astype(pivot < low, counter), low, high});
    const array is_below = count > rank;
    return std::tuple{where(is_below, low, above), where(is_below, below, high)};
  };
  const brief_loops brief;
  return std::get<0>(while_loop([](const array& low, const array& high) { return low < high; }, halve,
                                std::tuple{extreme(around, chosen, false), extreme(around, chosen, true)}));
}

/// `rank_among(n)` is the rank that is wanted of n neighbours.
array ranked(const char* call, const array& input, const footprint& over, const options& how,
             const std::function<std::int64_t(std::int64_t)>& rank_among) {
  std::vector<axis_window> windows = windows_of(call, input, how);
  if (ir::is_complex(input.dtype()))
    fail<type_error>(call, "complex numbers have no rank; filter their ls::abs or ls::real");
  numbers chosen;
  std::int64_t count = 1;
  if (over.mask) {
    fit_window(call, windows, over.mask->shape());
    const std::vector<bool> counts = to_vector<bool>(*over.mask);
    for (std::int64_t k = 0; k < std::ssize(counts); ++k)
      if (counts[k]) chosen.push_back(k);
    count = std::ssize(chosen);
  } else {
    const numbers sizes = for_each_axis(call, "size", over.size, windows.size());
    for (std::size_t k = 0; k < sizes.size(); ++k) windows[k].size = sizes[k];
    count = count_neighbours(call, windows);
  }
  if (count == 0) fail<value_error>(call, "the footprint chooses no neighbour");
  const std::int64_t rank = rank_among(count);
  const dtype output = how.output.value_or(input.dtype());
  if (input.size() == 0 || windows.empty()) return stored_as(copy(input), output);

  const bool is_box = !over.mask || count == over.mask->size(), is_extreme = rank == 0 || rank == count - 1;
  array value = input.dtype() == bool_ ? astype(input, uint8) : input;
  if (is_extreme && is_box && count > most_unseparated_terms) {
    for (const axis_window& each : windows)
      value = extreme({call, value, {each}, how.cval}, first_numbers(each.size), rank > 0);
  } else {
    const neighbourhood around{call, value, windows, how.cval};
    if (is_box) chosen = first_numbers(count);
    if (is_extreme)
      value = extreme(around, chosen, rank > 0);
    else if (chosen.size() <= most_network_terms)
      value = by_network(around, chosen, rank);
    else
      value = by_bisection(call, around, chosen, rank);
  }
  return stored_as(count == 1 ? copy(std::move(value)) : std::move(value), output);
}

std::int64_t least_rank(std::int64_t /*count*/) { return 0; }
std::int64_t greatest_rank(std::int64_t count) { return count - 1; }

}  // namespace

array minimum_filter(const array& input, const footprint& over, const options& how) {
  return ranked("ndimage::minimum_filter", input, over, how, least_rank);
}

array maximum_filter(const array& input, const footprint& over, const options& how) {
  return ranked("ndimage::maximum_filter", input, over, how, greatest_rank);
}

array minimum_filter1d(const array& input, std::int64_t size, int axis, const options& how) {
  constexpr const char* call = "ndimage::minimum_filter1d";
  return ranked(call, input, size, along_axis(call, how, axis), least_rank);
}

array maximum_filter1d(const array& input, std::int64_t size, int axis, const options& how) {
  constexpr const char* call = "ndimage::maximum_filter1d";
  return ranked(call, input, size, along_axis(call, how, axis), greatest_rank);
}

array median_filter(const array& input, const footprint& over, const options& how) {
  return ranked("ndimage::median_filter", input, over, how, [](std::int64_t count) { return count / 2; });
}

array rank_filter(const array& input, std::int64_t rank, const footprint& over, const options& how) {
  constexpr const char* call = "ndimage::rank_filter";
  return ranked(call, input, over, how, [&](std::int64_t count) {
    if (rank < -count || rank >= count)
      fail<value_error>(call, "{} neighbours have no rank {}; it must be from {} to {}", count, rank, -count,
                        count - 1);
    return rank < 0 ? rank + count : rank;
  });
}

array percentile_filter(const array& input, double percentile, const footprint& over, const options& how) {
  constexpr const char* call = "ndimage::percentile_filter";
  if (!(percentile >= -100 && percentile <= 100))
    fail<value_error>(call, "the percentile is {}, but must be from -100 to 100", percentile);
  return ranked(call, input, over, how, [share = percentile < 0 ? percentile + 100 : percentile](std::int64_t count) {
    return std::min(static_cast<std::int64_t>(static_cast<double>(count) * share / 100), count - 1);
  });
}

}  // namespace lockstep::ndimage
