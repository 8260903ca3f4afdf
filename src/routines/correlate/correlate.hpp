// Weighted sums over a sliding window, with the bits of a reduction over all windows.
#pragma once

#include "routines/call_site.hpp"
#include "routines/portable.hpp"
#include "routines/scratch.hpp"

namespace lockstep::routines {

#include "routines/correlate/job.h"

[[nodiscard]] ir::prepared_routine correlate_on_host(const call_site& site, const kind::correlate& asked);
[[nodiscard]] ir::prepared_routine correlate_on_gpu(const call_site& site, const kind::correlate& asked);

/// Enough for any number of terms that memory holds.
inline constexpr int most_stack_levels = 40;

/// Calls `queue(job)` for each run.
template <class Queue>
[[nodiscard]] ir::prepared_routine prepared_correlation(const call_site& site, const kind::correlate& asked,
                                                        Queue queue) {
  const i64 length = site.operands[0].shape->size, terms = site.operands[1].shape->size;
  return {.run = [=, count = site.results[0].shape->size](const ir::routine_arguments& given) {
    queue(correlate_job{given.operands[0], given.operands[1], at<i64>(given.operands[2]), given.results[0], length,
                        terms, count, asked.skips_zero_weights});
  }};
}

}  // namespace lockstep::routines
