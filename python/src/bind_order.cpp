// Scans, sorts, searches, histograms, sets and quantiles. The modules of those names give them NumPy's keywords.
#include <lockstep/array/histograms.hpp>
#include <lockstep/array/packing.hpp>
#include <lockstep/array/quantiles.hpp>
#include <lockstep/array/scans.hpp>
#include <lockstep/array/searching.hpp>
#include <lockstep/array/sets.hpp>
#include <lockstep/array/sorting.hpp>

#include "binding.hpp"
#include "binning.hpp"

namespace lockstep::python {
namespace {

sort_order direction(bool descending) { return descending ? sort_order::descending : sort_order::ascending; }
bit_order first_bit(bool little) { return little ? bit_order::little : bit_order::big; }

nb::tuple as_tuple(const unique_result& made) {
  return nb::make_tuple(made.values, made.indices, as_ndarray(made.inverse_indices), made.counts);
}

template <auto function>
array quantile_with(array a, operand q, const axes& over, bool keep, quantile_method method,
                    std::optional<array> weights) {
  return function(std::move(a), std::move(q), over, keep, {method, std::move(weights)});
}

void bind_scans(core_module& m) {
  for (const auto& [name, function] :
       {std::pair{"_cumsum", &cumsum}, {"_cumprod", cumprod}, {"_nancumsum", nancumsum}, {"_nancumprod", nancumprod}})
    m.def(name, function);
  m.def("_cumulative_sum", cumulative_sum);
  m.def("_cumulative_prod", cumulative_prod);
  m.def("_accumulate", accumulate);
  m.def("_reduceat", reduceat);
  m.def("_unwrap", unwrap);
}

void bind_sorts(core_module& m) {
  m.def("_sort", [](array a, int axis, bool descending) { return sort(std::move(a), axis, direction(descending)); });
  m.def("_argsort",
        [](array a, int axis, bool descending) { return argsort(std::move(a), axis, direction(descending)); });
  m.def("_partition", partition);
  m.def("_argpartition", argpartition);
  m.def("_lexsort", lexsort);
  m.def("sort_complex", sort_complex, "a"_a, "Sorted along the last axis, as complex numbers.");
}

void bind_searches(core_module& m) {
  m.def("flatnonzero", flatnonzero, "a"_a, "The positions, in C order, of the elements that are not zero.");
  m.def(
      "nonzero", [](array a) { return tuple_of(nonzero(std::move(a))); }, "a"_a,
      "The indices of the elements that are not zero: one array for each axis.");
  m.def("argwhere", argwhere, "a"_a, "The indices of the elements that are not zero: one row for each.");
  m.def("_count_nonzero", count_nonzero, "a"_a, "axis"_a.none(), "keepdims"_a);
  m.def("extract", extract, "condition"_a, "arr"_a, "The elements where the condition holds. Both count as flat.");
  m.def("_compress", compress);
  m.def("_place", [](nb::handle a, const array& mask, const array& values) { place(to_target(a), mask, values); });
  m.def(
      "_trim_zeros",
      [](const array& a, bool front, bool back, const axes& over) {
        return trim_zeros(a, !back ? trimmed::front : !front ? trimmed::back : trimmed::both, over);
      },
      "a"_a, "front"_a, "back"_a, "axis"_a.none());
  m.def("_searchsorted", [](array sorted, operand values, bool right, const std::optional<array>& sorter) {
    return searchsorted(std::move(sorted), std::move(values), right ? side::right : side::left, sorter);
  });
  m.def("digitize", digitize, "x"_a, "bins"_a, "right"_a = false,
        "The number of each value's bin, among edges that rise or fall.");
  m.def("interp", interp, "x"_a, "xp"_a, "fp"_a, "left"_a = nb::none(), "right"_a = nb::none(), "period"_a = nb::none(),
        "At `x`, the straight lines through the points (`xp`, `fp`), with `xp` rising.");
  m.def("_packbits",
        [](const array& a, std::optional<int> axis, bool little) { return packbits(a, axis, first_bit(little)); });
  m.def("_unpackbits", [](const array& a, std::optional<int> axis, std::optional<std::int64_t> count, bool little) {
    return unpackbits(a, axis, count, first_bit(little));
  });
}

void bind_histograms(core_module& m) {
  nb::enum_<bin_rule>(m, "_BinRule")
      .value("auto", bin_rule::automatic)
      .value("fd", bin_rule::freedman_diaconis)
      .value("doane", bin_rule::doane)
      .value("scott", bin_rule::scott)
      .value("rice", bin_rule::rice)
      .value("sturges", bin_rule::sturges)
      .value("sqrt", bin_rule::square_root);
  m.def("_histogram", [](const array& a, nb::handle bins, const std::optional<array>& weights, bool density) {
    const histogram_result made = histogram(a, to_binning(bins), weights, density);
    return std::pair{made.counts, made.edges};
  });
  m.def("_histogram_bin_edges",
        [](const array& a, nb::handle bins) { return histogram_bin_edges(a, to_binning(bins)); });
  m.def("_histogramdd", [](const std::vector<array>& coordinates, nb::handle listed,
                           const std::optional<array>& weights, bool density, bool is_2d) {
    std::vector<binning> bins;
    for (const nb::handle each : listed) bins.push_back(to_binning(each));
    const histogramdd_result made = is_2d ? histogram2d(coordinates.at(0), coordinates.at(1), bins, weights, density)
                                          : histogramdd(coordinates, bins, weights, density);
    return std::pair{made.counts, made.edges};
  });
  m.def("bincount", bincount, "x"_a, "weights"_a = nb::none(), "minlength"_a = 0,
        "How often each of 0, 1, 2, ... occurs, or the sums of their weights, with the same bits on every device.");
}

void bind_sets(core_module& m) {
  m.def("_unique", unique);
  m.def("_unique_counts", [](array a, bool equal_nan) {
    const unique_counts_result made = unique_counts(std::move(a), equal_nan);
    return std::pair{made.values, made.counts};
  });
  m.def("_unique_all", [](const array& a, bool equal_nan) { return as_tuple(unique_all(a, equal_nan)); });
  m.def("_unique_slices", [](const array& a, int axis) { return as_tuple(unique_slices(a, axis)); });
  m.def("_isin", isin);
  m.def("_intersect1d", intersect1d);
  m.def("_intersect1d_with_indices", [](const array& a, const array& b) {
    const intersection made = intersect1d_with_indices(a, b);
    return tuple_of({made.values, made.first_indices, made.second_indices});
  });
  m.def("_setxor1d", setxor1d);
  m.def("union1d", union1d, "ar1"_a, "ar2"_a, "The sorted values that are in either array.");
  m.def("setdiff1d", setdiff1d, "ar1"_a, "ar2"_a, "assume_unique"_a = false,
        "The values of the first array that are not in the second: sorted, unless they are assumed unique.");
}

void bind_quantiles(core_module& m) {
  using enum quantile_method;
  nb::enum_<quantile_method> methods(m, "_QuantileMethod");
  for (const auto& [name, method] : {std::pair{"lower", lower},
                                     {"higher", higher},
                                     {"nearest", nearest},
                                     {"inverted_cdf", inverted_cdf},
                                     {"closest_observation", closest_observation},
                                     {"linear", linear},
                                     {"midpoint", midpoint},
                                     {"averaged_inverted_cdf", averaged_inverted_cdf},
                                     {"interpolated_inverted_cdf", interpolated_inverted_cdf},
                                     {"hazen", hazen},
                                     {"weibull", weibull},
                                     {"median_unbiased", median_unbiased},
                                     {"normal_unbiased", normal_unbiased}})
    methods.value(name, method);
  for (const auto& [name, function] : {std::pair{"_median", &median}, {"_nanmedian", nanmedian}})
    m.def(name, function, "a"_a, "axis"_a.none(), "keepdims"_a);
  for (const auto& [name, function] : {std::pair{"_quantile", &quantile_with<quantile>},
                                       {"_nanquantile", quantile_with<nanquantile>},
                                       {"_percentile", quantile_with<percentile>},
                                       {"_nanpercentile", quantile_with<nanpercentile>}})
    m.def(name, function, "a"_a, "q"_a, "axis"_a.none(), "keepdims"_a, "method"_a, "weights"_a.none());
}

}  // namespace

LOCKSTEP_BINDINGS(m) {
  bind_scans(m);
  bind_sorts(m);
  bind_searches(m);
  bind_histograms(m);
  bind_sets(m);
  bind_quantiles(m);
}

}  // namespace lockstep::python
