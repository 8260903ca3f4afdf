#include "routines/host/elements.hpp"
#include "routines/host/tasks.hpp"
#include "routines/search/search.hpp"

#include <atomic>

namespace lockstep::routines {
namespace {

template <class Element>
struct searcher {
#include "routines/host/element_members.h"
#include "routines/search/find.h"

  /// Searches for several values in step, so that their cache misses overlap. It probes what `insertion_point` does.
  template <bool Right>
  static void find_points(const search_job& job, i64 first, i64 last) {
    constexpr int in_flight = 8;
    const auto *const table = static_cast<const Element*>(job.table), *const values =
                                                                          static_cast<const Element*>(job.values);
    i64* const out = static_cast<i64*>(job.out);
    for (; first + in_flight <= last; first += in_flight) {
      i64 points[in_flight]{};
      for (i64 count = job.table_size; count > 0; count = count == 1 ? 0 : count - count / 2) {
        const i64 step = std::max<i64>(count / 2, 1);
        for (int k = 0; k < in_flight; ++k)  // without a branch
          points[k] += step & -i64{goes_after(values[first + k], table[points[k] + step - 1], Right)};
      }
      std::copy_n(points, in_flight, out + first);
    }
    for (; first < last; ++first) out[first] = insertion_point(table, job.table_size, values[first], Right);
  }

  static void find_bins(const search_job& job, i64 first, i64 last) {
    const bins among = bins_between(static_cast<const Element*>(job.table), job.table_size);
    for (i64 k = first; k < last; ++k)
      static_cast<i32*>(job.out)[k] = bin_of(among, static_cast<const Element*>(job.values)[k]);
  }

  static void count_bins(const search_job& job, i64 first, i64 last) {
    const bins among = bins_between(static_cast<const Element*>(job.table), job.table_size);
    std::vector<i64> counts(job.table_size);  // the first is for values outside
    for (i64 k = first; k < last; ++k) ++counts[bin_of(among, static_cast<const Element*>(job.values)[k]) + 1];
    for (i64 bin = 1; bin < job.table_size; ++bin)
      if (counts[bin] != 0) std::atomic_ref{static_cast<i64*>(job.out)[bin - 1]} += counts[bin];
  }
};

/// A value takes as long as `cost` elements of a plain loop.
auto in_ranges(const call_site& site, i64 cost, void (*work)(const search_job&, i64, i64)) {
  return [=, stream = &site.device.default_stream()](const search_job& job) {
    run_ranges(*stream, job.count, cost, job, work);
  };
}

}  // namespace

ir::prepared_routine search_on_host(const call_site& site, const kind::search& asked) {
  const auto work = with_element(searched_type(site), [&]<class T>(T) {
    return asked.right ? &searcher<T>::template find_points<true> : &searcher<T>::template find_points<false>;
  });
  return prepared_search(site, asked.right, false, in_ranges(site, 8, work));
}

ir::prepared_routine find_bins_on_host(const call_site& site, const kind::find_bins& /*asked*/) {
  const auto work = searched_type(site) == float32 ? searcher<f32>::find_bins : searcher<f64>::find_bins;
  return prepared_search(site, false, false, in_ranges(site, 1, work));
}

ir::prepared_routine count_bins_on_host(const call_site& site, const kind::count_bins& /*asked*/) {
  const auto work = searched_type(site) == float32 ? searcher<f32>::count_bins : searcher<f64>::count_bins;
  return prepared_search(site, false, true, in_ranges(site, 1, work));
}

}  // namespace lockstep::routines
