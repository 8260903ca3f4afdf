// Counting values in bins. Sums of weights have the same bits on every device and in every run.
#pragma once

#include <lockstep/array/handle.hpp>

namespace lockstep {

/// NumPy's ways to choose a number of bins from the data, for which they wait.
enum class bin_rule : std::uint8_t { automatic, freedman_diaconis, doane, scott, rice, sturges, square_root };

/// Written as `{.count = 100}`, `{.count = 100, .range = {{0, 1}}}` or `{.edges = edges}`.
/// A bin holds its lower edge, and the last one its upper edge too. Values outside and NaN are left out.
struct binning {
  std::int64_t count = 10;                           ///< of equal widths
  std::optional<std::pair<double, double>> range{};  ///< by default, from the least value to the greatest
  std::optional<bin_rule> rule{};                    ///< in place of the count
  std::optional<array> edges{};                      ///< rising; in place of all the above
};

struct histogram_result {
  array counts, edges;
};

struct histogramdd_result {
  array counts;
  std::vector<array> edges;
};

/// Counts are int64, or of the weights' type. As a density, they are scaled so that their integral is 1.
[[nodiscard]] histogram_result histogram(const array& a, const binning& bins = {},
                                         const std::optional<array>& weights = {}, bool density = false);
[[nodiscard]] array histogram_bin_edges(const array& a, const binning& bins = {});

/// Of points with one vector for each coordinate. `bins` has one entry for all, or one for each. Counts are float64.
[[nodiscard]] histogramdd_result histogramdd(const std::vector<array>& coordinates,
                                             const std::vector<binning>& bins = {{}},
                                             const std::optional<array>& weights = {}, bool density = false);
[[nodiscard]] histogramdd_result histogram2d(const array& x, const array& y, const std::vector<binning>& bins = {{}},
                                             const std::optional<array>& weights = {}, bool density = false);

/// How often each of 0, 1, 2, ... occurs in the vector, or the sums of their weights as float64. Waits for the
/// greatest.
[[nodiscard]] array bincount(const array& a, const std::optional<array>& weights = {}, std::int64_t minlength = 0);

}  // namespace lockstep
