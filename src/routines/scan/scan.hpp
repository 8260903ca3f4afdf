// Running sums, products and extremes, in one order on every device.
#pragma once

#include "routines/call_site.hpp"
#include "routines/combiners.hpp"
#include "routines/portable.hpp"

namespace lockstep::routines {

#include "routines/scan/job.h"

[[nodiscard]] ir::prepared_routine scan_on_host(const call_site& site, const kind::scan& asked);
[[nodiscard]] ir::prepared_routine scan_on_gpu(const call_site& site, const kind::scan& asked);
/// The same as a part of another routine. Its result may have the place of its operand.
[[nodiscard]] ir::prepared_routine scan_extents_on_gpu(const call_site& site, scan_job extents, combiner how,
                                                       dtype type);

/// Without addresses.
[[nodiscard]] inline scan_job job_at(const call_site& site, const kind::scan& asked) {
  const ir::layout& all = *site.operands[0].shape;
  scan_job job{};
  job.outer = 1;
  for (int k = 0; k < asked.axis; ++k) job.outer *= all.shape[k];
  job.length = all.shape[asked.axis];
  job.inner = all.size / job.outer / job.length;
  return job;
}

[[nodiscard]] inline scan_job with_addresses(scan_job job, const ir::routine_arguments& given) {
  job.in = given.operands[0];
  job.out = given.results[0];
  job.nodes = given.scratch;
  return job;
}

/// Whether partial results carry a scale, as in ir/ops/scaled_product.hpp.
[[nodiscard]] constexpr bool is_scaled(combiner how, dtype type) {
  return how == combiner::multiply && ir::is_inexact(type);
}

}  // namespace lockstep::routines
