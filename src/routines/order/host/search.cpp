#include "routines/order/host/tasks.hpp"

#include <atomic>

namespace lockstep::order::host {
namespace {

/// Searches for several values in step, so that their cache misses overlap. It probes what `insertion_point` does.
template <class T, bool Right>
void find_points(const search_job& job, i64 first, i64 last) {
  constexpr int abreast = 8;
  const T *const table = static_cast<const T*>(job.table), *const values = static_cast<const T*>(job.values);
  i64* const out = static_cast<i64*>(job.out);
  for (; first + abreast <= last; first += abreast) {
    i64 points[abreast]{};
    for (i64 count = job.table_size; count > 0; count = count == 1 ? 0 : count - count / 2) {
      const i64 step = std::max<i64>(count / 2, 1);
      for (int k = 0; k < abreast; ++k) {
        const T probed = table[points[k] + step - 1], x = values[first + k];
        points[k] += step & -i64{Right ? !sorts_before(x, probed) : sorts_before(probed, x)};
      }
    }
    std::copy_n(points, abreast, out + first);
  }
  for (; first < last; ++first) out[first] = insertion_point(table, job.table_size, values[first], Right);
}

template <class T>
bin_finder<T> bins_of(const search_job& job) {
  return {static_cast<const T*>(job.table), static_cast<int>(job.table_size - 1)};
}

template <class T>
void find_bins(const search_job& job, i64 first, i64 last) {
  const bin_finder<T> bins = bins_of<T>(job);
  for (i64 k = first; k < last; ++k) static_cast<i32*>(job.out)[k] = bins.bin_of(static_cast<const T*>(job.values)[k]);
}

template <class T>
void count_bins(const search_job& job, i64 first, i64 last) {
  const bin_finder<T> bins = bins_of<T>(job);
  std::vector<i64> counts(job.table_size);  // the first is for values outside
  for (i64 k = first; k < last; ++k) ++counts[bins.bin_of(static_cast<const T*>(job.values)[k]) + 1];
  for (i64 bin = 1; bin < job.table_size; ++bin)
    if (counts[bin] != 0) std::atomic_ref{static_cast<i64*>(job.out)[bin - 1]} += counts[bin];
}

}  // namespace

runner<search_job> search(const routines::call_site& site, search_job job, search_for what, dtype type) {
  void (*work)(const search_job&, i64, i64) = type == float32 ? find_bins<f32> : find_bins<f64>;
  if (what == search_for::counts) work = type == float32 ? count_bins<f32> : count_bins<f64>;
  if (what == search_for::insertion_points)
    work = with_element(type, [&]<class T>(T) { return job.right ? &find_points<T, true> : &find_points<T, false>; });
  return {0, [=, stream = &site.device.default_stream()](search_job now, std::byte*) {
            if (what == search_for::counts) clear(*stream, now.out, (now.table_size - 1) * sizeof(i64));
            run_ranges(*stream, now.count, what == search_for::insertion_points ? 8 : 1, now, work);
          }};
}

}  // namespace lockstep::order::host
