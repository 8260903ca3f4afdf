// Binary searches, and the bins of histograms.
#pragma once

#include "routines/call_site.hpp"
#include "routines/portable.hpp"
#include "routines/scratch.hpp"

namespace lockstep::routines {

#include "routines/search/job.h"

[[nodiscard]] ir::prepared_routine search_on_host(const call_site& site, const kind::search& asked);
[[nodiscard]] ir::prepared_routine search_on_gpu(const call_site& site, const kind::search& asked);
[[nodiscard]] ir::prepared_routine find_bins_on_host(const call_site& site, const kind::find_bins& asked);
[[nodiscard]] ir::prepared_routine find_bins_on_gpu(const call_site& site, const kind::find_bins& asked);
[[nodiscard]] ir::prepared_routine count_bins_on_host(const call_site& site, const kind::count_bins& asked);
[[nodiscard]] ir::prepared_routine count_bins_on_gpu(const call_site& site, const kind::count_bins& asked);

[[nodiscard]] inline dtype searched_type(const call_site& site) {
  return site.operands[0].type == bool_ ? uint8 : site.operands[0].type;
}

/// Calls `queue(job)` for each run. Counts are cleared first.
template <class Queue>
[[nodiscard]] ir::prepared_routine prepared_search(const call_site& site, bool right, bool counts, Queue queue) {
  const i64 table_size = site.operands[0].shape->size, count = site.operands[1].shape->size;
  return {.run = [=, stream = &site.device.default_stream()](const ir::routine_arguments& given) {
    if (counts) clear(*stream, given.results[0], static_cast<std::size_t>(table_size - 1) * sizeof(i64));
    queue(search_job{given.operands[0], given.operands[1], given.results[0], table_size, count, right});
  }};
}

}  // namespace lockstep::routines
